import { get, unlessGone } from "../lib/api.js";
import { count, cut, duration, fitnessName, isOpen, metricName, score, whole } from "../lib/format.js";
import { useLoad, useTicks } from "../lib/loading.js";
import { jobHref, listed, setQuery } from "../lib/router.js";
import { bestSoFar, inOrder, points } from "../lib/series.js";
import { seriesColour } from "../lib/theme.js";
import { html, useRef } from "../lib/ui.js";
import { Card, Empty, Heading, Notice, Status, Swatch, Table, Toggle, loaded } from "../parts/basics.js";
import { Plot, line, lineStyle } from "../parts/chart.js";
import { DatasetLink } from "../parts/dataset-link.js";

export const MOST_COMPARED = 8;
const LONGEST_LABEL = 30;

const AXES = {
  elapsed: { label: "Time", title: "Seconds", min: 0 },
  generation: { label: "Generation", title: "Generation", counts: true },
  number: { label: "Candidates", title: "Candidates", counts: true },
};

const COLUMNS = [
  {
    title: "Job",
    class: "name",
    cell: ({ job, at, suffix }) =>
      html`<${Swatch} colour=${seriesColour(at)} /><a href=${jobHref(job.id)}>${job.name}${suffix}</a>`,
  },
  { title: "Status", class: "wide-only", cell: ({ job }) => html`<${Status} status=${job.status} />` },
  { title: "Strategy", class: "wide-only", cell: ({ job }) => job.config.strategy },
  { title: "Metric", class: "wide-only", cell: ({ job }) => metricName(job.config.metric) },
  { title: "Best", class: "number", cell: ({ job }) => score(job.best?.fitness) },
  { title: "Test", class: "number", cell: ({ job }) => score(job.result?.test) },
  { title: "Parameters", class: "number wide-only", cell: ({ job }) => whole(job.best?.parameters) },
  { title: "Candidates", class: "number wide-only", cell: ({ job }) => whole(job.progress.evaluated) },
  { title: "Time", class: "number", cell: ({ job }) => duration(job.progress.seconds) },
];

const labelOf = ({ job }) => cut(job.name, LONGEST_LABEL);

/** Jobs that would have the same label are numbered, oldest first. */
function toldApart(entries) {
  return entries.map((entry, at) => {
    const twins = entries.filter((other) => labelOf(other) === labelOf(entry)).map(({ job }) => job.id);
    return { ...entry, at, suffix: twins.length > 1 ? ` (${twins.sort().indexOf(entry.job.id) + 1})` : "" };
  });
}

async function load(ids, signal) {
  const entry = async (id) => ({
    job: await get(`v1/jobs/${id}`, {}, signal),
    series: await get(`v1/jobs/${id}/series`, {}, signal),
  });
  return toldApart((await Promise.all(ids.map((id) => unlessGone(entry(id))))).filter(Boolean));
}

function Curves({ entries, by }) {
  const { label, ...x } = AXES[by];
  const { metric, direction } = entries[0].series;
  function curve(entry) {
    const { series, at, suffix } = entry;
    const style = { ...lineStyle(at), stepped: true, pointRadius: 3.5 };
    return line(
      labelOf(entry) + suffix,
      bestSoFar(inOrder(points(series, by)), direction),
      seriesColour(at),
      style,
    );
  }
  const build = () => ({ datasets: entries.map(curve), x, y: { title: fitnessName(metric) } });
  const title = `${metricName(metric)}, best so far`;
  const [dataset, ...others] = new Set(entries.map(({ job }) => job.dataset));
  const note = others.length ? "On different data" : dataset && html`On <${DatasetLink} id=${dataset} />`;
  return html`<${Card} title=${title} note=${note}>
    ${
      entries.some(({ series }) => series.number.length)
        ? html`<${Plot} tall label="${title}, by ${label}" build=${build} inputs=${[entries, by]} />`
        : html`<${Empty} title="No candidate has a score" />`
    }
  <//>`;
}

function Charts({ entries, by, together }) {
  const byMetric = Map.groupBy(entries, ({ series }) => series.metric);
  const byData = Map.groupBy(entries, ({ job, series }) => `${series.metric} ${job.dataset}`);
  const choice = html`<${Notice}>
    These jobs have different data, so their scores may not be comparable.${" "}
    <button class="link" onClick=${() => setQuery({ together: together ? null : "yes" })}>
      ${together ? "Draw them apart" : "Draw them together"}
    </button>
  <//>`;
  return html`${byData.size > byMetric.size && choice}
    ${[...(together ? byMetric : byData)].map(([key, own]) => html`<${Curves} key=${key} entries=${own} by=${by} />`)}`;
}

export function Compare({ query }) {
  const ids = listed(query.jobs).slice(0, MOST_COMPARED);
  const by = Object.hasOwn(AXES, query.by) ? query.by : "elapsed";
  const moving = useRef(true);
  const ticks = useTicks(3000);
  const compared = useLoad((signal) => load(ids, signal), ids, moving.current && ticks);
  moving.current = compared.data?.some(({ job }) => isOpen(job)) ?? true;
  const axes = Object.entries(AXES).map(([name, { label }]) => [name, label]);
  const gone = compared.data ? ids.length - compared.data.length : 0;

  return html`<${Heading} title="Compare jobs">
      <${Toggle} label="Horizontal axis" options=${axes} value=${by} onChange=${(by) => setQuery({ by })} />
    <//>
    ${gone > 0 && html`<${Notice} kind="warning">Left out: ${count(gone, "job")} that cannot be found, and may have been deleted.<//>`}
    ${loaded(compared, (entries) =>
      entries.length
        ? html`<${Charts} entries=${entries} by=${by} together=${query.together} />
          <section class="card"><${Table} label="Compared jobs" columns=${COLUMNS} rows=${entries} /></section>`
        : html`<${Empty} title="No jobs to compare"><a href="#/">Tick some in the list</a><//>`,
    )}`;
}
