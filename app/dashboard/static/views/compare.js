import { get } from "../lib/api.js";
import { duration, isOpen, metricName, score, whole } from "../lib/format.js";
import { useLoad, useTicks } from "../lib/loading.js";
import { href, setQuery } from "../lib/router.js";
import { bestSoFar, inOrder, points } from "../lib/series.js";
import { seriesColour } from "../lib/theme.js";
import { html, useRef } from "../lib/ui.js";
import { Card, Empty, Heading, Status, Swatch, Table, Toggle, loaded } from "../parts/basics.js";
import { Plot, line } from "../parts/chart.js";

export const MOST_COMPARED = 8;

const AXES = {
  elapsed: { label: "Time", title: "Seconds", min: 0 },
  generation: { label: "Generation", title: "Generation", integers: true },
  number: { label: "Candidates", title: "Candidates", integers: true },
};
const DASHES = [[], [8, 4], [2, 3], [10, 3, 2, 3]];
const SHAPES = ["circle", "rect", "triangle", "rectRot"];

const COLUMNS = [
  {
    title: "Job",
    class: "name",
    cell: ({ job, at }) =>
      html`<${Swatch} colour=${seriesColour(at)} /><a href=${href(`/jobs/${job.id}`)}>${job.name}</a>`,
  },
  { title: "Status", cell: ({ job }) => html`<${Status} status=${job.status} />` },
  { title: "Strategy", cell: ({ job }) => job.config.strategy },
  { title: "Metric", cell: ({ job }) => metricName(job.config.metric) },
  { title: "Best", class: "number", cell: ({ job }) => score(job.best?.fitness) },
  { title: "Test", class: "number", cell: ({ job }) => score(job.result?.test) },
  { title: "Parameters", class: "number", cell: ({ job }) => whole(job.best?.parameters) },
  { title: "Candidates", class: "number", cell: ({ job }) => whole(job.progress.evaluated) },
  { title: "Time", class: "number", cell: ({ job }) => duration(job.progress.seconds) },
];

function Curves({ metric, entries, by }) {
  const { label, ...x } = AXES[by];
  const own = entries.filter(({ series }) => series.metric === metric);
  const curve = ({ job, series, at }) => {
    const style = { stepped: true, borderDash: DASHES[at % 4], pointStyle: SHAPES[at % 4], pointRadius: 3.5 };
    return line(
      job.name.slice(0, 40),
      bestSoFar(inOrder(points(series, by)), series.direction),
      seriesColour(at),
      style,
    );
  };
  const build = () => ({ datasets: own.map(curve), x, y: { title: `${metricName(metric)} on validation` } });
  const title = `${metricName(metric)}, best so far`;
  return html`<${Card} title=${title}>
    ${
      own.some(({ series }) => series.number.length)
        ? html`<${Plot} tall label="${title}, by ${label}" build=${build} inputs=${[entries, by]} />`
        : html`<${Empty} title="No candidate has a score" />`
    }
  <//>`;
}

export function Compare({ query }) {
  const ids = (query.jobs?.match(/\w+/g) ?? []).slice(0, MOST_COMPARED);
  const by = Object.hasOwn(AXES, query.by) ? query.by : "elapsed";
  const load = (signal) =>
    Promise.all(
      ids.map(async (id, at) => {
        const job = await get(`v1/jobs/${id}`, {}, signal);
        return { at, job, series: await get(`v1/jobs/${id}/series`, {}, signal) };
      }),
    );
  const moving = useRef(true);
  const ticks = useTicks(3000);
  const compared = useLoad(load, ids, moving.current && ticks);
  moving.current = compared.data?.some(({ job }) => isOpen(job)) ?? true;
  const axes = Object.entries(AXES).map(([name, { label }]) => [name, label]);

  return html`<${Heading} title="Compare jobs">
      <${Toggle} label="Horizontal axis" options=${axes} value=${by} onChange=${(by) => setQuery({ by })} />
    <//>
    ${loaded(compared, (entries) => {
      if (!entries.length)
        return html`<${Empty} title="No jobs are chosen"><a href="#/">Tick some in the list</a><//>`;
      const metrics = [...new Set(entries.map(({ series }) => series.metric))];
      return html`${metrics.map((metric) => html`<${Curves} key=${metric} metric=${metric} entries=${entries} by=${by} />`)}
        <section class="card"><${Table} label="Compared jobs" columns=${COLUMNS} rows=${entries} /></section>`;
    })}`;
}
