import { get } from "../lib/api.js";
import { count, numberOf, score } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { candidateHref, go } from "../lib/router.js";
import { bestSoFar, describeCandidate, inOrder, meanSoFar, points } from "../lib/series.js";
import { html } from "../lib/ui.js";
import { Card, loaded } from "../parts/basics.js";
import { DASHED, Plot, dots, line } from "../parts/chart.js";
import { fitnessAxis } from "../parts/fitness-axis.js";
import { Network } from "../parts/network.js";
import { Unscored } from "../parts/unscored.js";

function Fitness({ job, series, generations, query }) {
  const { y, note } = fitnessAxis(series, query);
  const common = { y, describe: describeCandidate, open: (number) => go(candidateHref(job.id, number)) };
  const summary = `${count(series.number.length, "candidate")}, the best at ${score(job.best?.fitness)}`;

  function byGeneration() {
    const scored = generations.filter((each) => each.best_fitness != null);
    const curve = (name) => scored.map((each) => ({ x: each.generation, y: each[name] }));
    const datasets = [
      line("Best", curve("best_fitness"), "series-0"),
      line("Mean", curve("mean_fitness"), "series-1", DASHED),
      dots("Candidate", points(series, "generation"), "muted"),
    ];
    return { ...common, datasets, x: { title: "Generation", integers: true, bounds: "data", offset: true } };
  }

  function byTime() {
    const all = inOrder(points(series, "elapsed"));
    const datasets = [
      line("Best so far", bestSoFar(all, series.direction), "series-0", { stepped: true }),
      line("Mean so far", meanSoFar(all), "series-1", DASHED),
      dots("Candidate", all, "muted"),
    ];
    return { ...common, datasets, x: { title: "Seconds", min: 0, bounds: "data" } };
  }

  return html`<${Card} title="Fitness by generation" note=${note}>
      <${Plot} label="Fitness by generation: ${summary}" build=${byGeneration} inputs=${[series, generations, query.outliers]} />
    <//>
    <${Card} title="Fitness by time">
      <${Plot} label="Fitness by time: ${summary}" build=${byTime} inputs=${[series, query.outliers]} />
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

export function Overview({ job, generations, version, query }) {
  const series = useLoad((signal) => get(`v1/jobs/${job.id}/series`, {}, signal), [job.id], version);
  if (!job.best) return html`<section class="card"><${Unscored} job=${job} /></section>`;
  return html`<div class="columns">
    <div class="stack">
      ${loaded(series, (data) => html`<${Fitness} job=${job} series=${data} generations=${generations} query=${query} />`)}
    </div>
    <${BestNetwork} job=${job} />
  </div>`;
}
