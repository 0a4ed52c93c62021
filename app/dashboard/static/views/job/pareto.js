import { get } from "../../lib/api.js";
import { count, metricName, numberOf, score, whole } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { candidateHref, go, setQuery } from "../../lib/router.js";
import { inOrder, points, records } from "../../lib/series.js";
import { html, useMemo } from "../../lib/ui.js";
import { Card, Table, Toggle, loaded } from "../../parts/basics.js";
import { Plot, dots, line, winner } from "../../parts/chart.js";
import { fitnessAxis } from "../../parts/fitness-axis.js";
import { Unscored } from "../../parts/unscored.js";
import { CandidateLink } from "./links.js";

const SIZES = { parameters: "Parameters", flops: "FLOPs" };

function Front({ job, series, size, query }) {
  const all = useMemo(() => inOrder(points(series, size)), [series, size]);
  const front = records(all, series.direction);
  const { y, note } = fitnessAxis(series, query, front[0]?.y);
  const build = () => ({
    datasets: [
      line("Pareto front", front, "series-0", { stepped: true, pointRadius: 5, pointStyle: "rectRot" }),
      dots("Candidate", all, "muted"),
      winner(all, numberOf(job.best.id)),
    ],
    x: { title: `${SIZES[size]} (log scale)`, type: "logarithmic" },
    y,
    describe: (point) => `Candidate ${point.number}: ${score(point.y)}, ${whole(point.x)} ${SIZES[size]}`,
    open: (number) => go(candidateHref(job.id, number)),
  });
  const columns = [
    {
      title: "Candidate",
      cell: ({ number }) => html`<${CandidateLink} job=${job} number=${number} />`,
    },
    { title: SIZES[size], class: "number", cell: ({ x }) => whole(x) },
    { title: metricName(series.metric), class: "number", cell: ({ y }) => score(y) },
  ];
  const toggle = html`<${Toggle} label="Size" options=${Object.entries(SIZES)} value=${size} onChange=${(size) => setQuery({ size })} />`;
  return html`<div class="columns">
    <${Card} title="Fitness against size" note=${note} tools=${toggle}>
      <${Plot} tall label="Fitness against size: ${count(front.length, "candidate")} on the front" build=${build} inputs=${[all, query.outliers]} />
    <//>
    <${Card} title="Pareto front" note="No other candidate is both smaller and better than one of these.">
      <${Table} label="Candidates on the front" columns=${columns} rows=${front} />
    <//>
  </div>`;
}

export function Pareto({ job, version, query }) {
  const series = useLoad((signal) => get(`v1/jobs/${job.id}/series`, {}, signal), [job.id], version);
  const size = Object.hasOwn(SIZES, query.size) ? query.size : (job.config.minimize ?? "parameters");
  if (!job.best) return html`<section class="card"><${Unscored} job=${job} /></section>`;
  return loaded(series, (data) => html`<${Front} job=${job} series=${data} size=${size} query=${query} />`);
}
