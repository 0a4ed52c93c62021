import { get } from "../../lib/api.js";
import { count, numberOf, score } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { candidateHref, go } from "../../lib/router.js";
import { bestSoFar, byGeneration, describeCandidate, inOrder, meanSoFar, points } from "../../lib/series.js";
import { html } from "../../lib/ui.js";
import { Card, loaded } from "../../parts/basics.js";
import { DASHED, Plot, dots, line, winner } from "../../parts/chart.js";
import { fitnessAxis } from "../../parts/fitness-axis.js";
import { Network } from "../../parts/network.js";
import { Unscored } from "../../parts/unscored.js";

function Fitness({ job, series, query }) {
  const { y, note } = fitnessAxis(series, query, job.best.fitness);
  const common = { y, describe: describeCandidate, open: (number) => go(candidateHref(job.id, number)) };
  const summary = `${count(series.number.length, "candidate")}, the best at ${score(job.best.fitness)}`;
  const candidates = (all) => [dots("Candidate", all, "muted"), winner(all, numberOf(job.best.id))];

  function generations() {
    const { best, mean } = byGeneration(series);
    const datasets = [
      line("Best", best, "series-0"),
      line("Mean", mean, "series-1", DASHED),
      ...candidates(points(series, "generation")),
    ];
    return {
      ...common,
      datasets,
      x: { title: "Generation", counts: true, min: -0.5, max: best.at(-1)?.x + 0.5 },
    };
  }

  function time() {
    const all = inOrder(points(series, "elapsed"));
    const datasets = [
      line("Best so far", bestSoFar(all, series.direction), "series-0", { stepped: true }),
      line("Mean so far", meanSoFar(all), "series-1", DASHED),
      ...candidates(all),
    ];
    return { ...common, datasets, x: { title: "Seconds", min: 0, bounds: "data" } };
  }

  const passed = series.fitness.some((each) => (each - job.best.fitness) * series.direction > 0);
  const inputs = [series, job.best.id, query.outliers];
  return html`<${Card} title="Fitness by generation" note=${note}>
      <${Plot} label="Fitness by generation: ${summary}" build=${generations} inputs=${inputs} />
    <//>
    <${Card} title="Fitness by time" note=${passed && "The winner is judged on the longest trainings, so it need not be the best dot."}>
      <${Plot} label="Fitness by time: ${summary}" build=${time} inputs=${inputs} />
    <//>`;
}

function BestNetwork({ job }) {
  const { id, parameters } = job.best;
  const network = useLoad((signal) => get(`v1/jobs/${job.id}/candidates/${id}/network`, {}, signal), [id]);
  const link = html`<a href=${candidateHref(job.id, numberOf(id))}>Open candidate ${numberOf(id)}</a>`;
  return html`<${Card} title="Best network" note=${count(parameters, "parameter")} tools=${link}>
    ${loaded({ data: network.stale, ...network }, (data) => html`<${Network} network=${data} />`)}
  <//>`;
}

export function Overview({ job, version, query }) {
  const series = useLoad((signal) => get(`v1/jobs/${job.id}/series`, {}, signal), [job.id], version);
  if (!job.best) return html`<section class="card"><${Unscored} job=${job} /></section>`;
  return html`<div class="columns">
    <div class="stack">
      ${loaded(series, (data) => html`<${Fitness} job=${job} series=${data} query=${query} />`)}
    </div>
    <${BestNetwork} job=${job} />
  </div>`;
}
