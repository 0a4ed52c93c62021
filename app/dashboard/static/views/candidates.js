import { download, get } from "../lib/api.js";
import { duration, metricName, score, whole, words } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { candidateHref, href, setQuery } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Action, Card, Empty, Status, Table, loaded } from "../parts/basics.js";
import { Field } from "../parts/forms.js";
import { Pager, statusOptions } from "../parts/lists.js";

const PAGE_SIZE = 25;
const LOWER_IS_BETTER = ["log_loss", "rmse", "mae"];
const FILTERS = {
  status: { label: "Status", options: statusOptions },
  generation: { label: "Generation", type: "number", min: 0 },
  min_fitness: { label: "Fitness from", type: "number", step: "any" },
  max_fitness: { label: "Fitness up to", type: "number", step: "any" },
  max_parameters: { label: "Parameters up to", type: "number", min: 0 },
};

const bestFirst = (job) => (LOWER_IS_BETTER.includes(job.config.metric) ? "asc" : "desc");

function columns(job, { sort, order }, rows) {
  function sortable(name, title, firstOrder = "asc") {
    const next = name !== sort ? firstOrder : order === "asc" ? "desc" : "asc";
    return {
      title: html`<button class="sort" onClick=${() => setQuery({ sort: name, order: next, cursor: null })}>${title}</button>`,
      sort: name !== sort ? undefined : order === "asc" ? "ascending" : "descending",
    };
  }
  const why = {
    title: "Why it failed",
    class: "prose",
    cell: (row) => row.failure && html`<strong>${words(row.failure)}.</strong> ${row.error}`,
  };
  return [
    {
      ...sortable("number", "Candidate"),
      cell: ({ number }) => html`<a href=${candidateHref(job.id, number)}>${number}</a>`,
    },
    {
      ...sortable("fitness", metricName(job.config.metric), bestFirst(job)),
      class: "number",
      cell: (row) => score(row.fitness),
    },
    { ...sortable("parameters", "Parameters"), class: "number", cell: (row) => whole(row.parameters) },
    { ...sortable("seconds", "Training"), class: "number wide-only", cell: (row) => duration(row.seconds) },
    { title: "Generation", class: "number wide-only", cell: (row) => row.generation },
    { title: "Status", cell: (row) => html`<${Status} status=${row.status} />` },
    ...(rows.some((row) => row.failure) ? [why] : []),
  ];
}

export function Candidates({ job, version, query }) {
  const filters = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, query[name]]));
  const choice = { ...filters, sort: query.sort ?? "fitness", order: query.order ?? bestFirst(job) };
  const wanted = { ...choice, cursor: query.cursor, limit: PAGE_SIZE };
  const page = useLoad((signal) => get(`v1/jobs/${job.id}/candidates`, wanted, signal), [wanted], version);
  const exporter = html`<${Action} action=${() => download(`v1/jobs/${job.id}/candidates.csv`, choice)}>Export CSV<//>`;
  const filter = ([name, field]) => html`<${Field}
    ...${field} value=${query[name] ?? ""} onInput=${({ target }) => target.validity.badInput || setQuery({ [name]: target.value, cursor: null })}
  />`;
  const none = Object.values(filters).some(Boolean)
    ? html`<${Empty} title="No candidate matches"><a href=${href(`/jobs/${job.id}/candidates`)}>Clear the filters</a><//>`
    : html`<${Empty} title="No candidates yet" />`;

  return html`<${Card} title="Candidates" tools=${exporter}>
    <div class="filters">${Object.entries(FILTERS).map(filter)}</div>
    ${loaded({ data: page.stale, ...page }, ({ items, next }) =>
      items.length
        ? html`<${Table} label="Candidate table" columns=${columns(job, choice, items)} rows=${items} busy=${!page.data} />
            <${Pager} cursor=${query.cursor} next=${page.data && next} />`
        : none,
    )}
  <//>`;
}
