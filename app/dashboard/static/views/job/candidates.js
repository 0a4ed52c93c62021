import { download, get } from "../../lib/api.js";
import { direction, duration, metricName, score, whole } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { readNumber } from "../../lib/numbers.js";
import { jobHref, setQuery } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Action, Card, Empty, Status } from "../../parts/basics.js";
import { Field } from "../../parts/forms.js";
import { PAGE_SIZE, PagedTable, statusOptions } from "../../parts/lists.js";
import { CandidateLink, whyItFailed } from "./links.js";

const BOUNDS = {
  generation: { label: "Generation", min: 0, max: 2 ** 31 - 1, whole: true },
  min_fitness: { label: "Fitness from" },
  max_fitness: { label: "Fitness up to" },
  max_parameters: { label: "Parameters up to", min: 0, max: 2 ** 31 - 1, whole: true },
};

const bestFirst = (job) => (direction(job.config.metric) < 0 ? "asc" : "desc");

function columns(job, { sort, order }, rows) {
  function sortable(name, title, firstOrder = "asc") {
    const next = name !== sort ? firstOrder : order === "asc" ? "desc" : "asc";
    return {
      title: html`<button class="sort" onClick=${() => setQuery({ sort: name, order: next, cursor: null })}>${title}</button>`,
      sort: name !== sort ? undefined : order === "asc" ? "ascending" : "descending",
    };
  }
  return [
    {
      ...sortable("number", "Candidate"),
      cell: ({ number }) => html`<${CandidateLink} job=${job} number=${number} />`,
    },
    {
      ...sortable("fitness", metricName(job.config.metric), bestFirst(job)),
      class: "number",
      cell: (row) => score(row.fitness),
    },
    { ...sortable("parameters", "Parameters"), class: "number", cell: (row) => whole(row.parameters) },
    { ...sortable("seconds", "Training"), class: "number wide-only", cell: (row) => duration(row.seconds) },
    { title: "Generation", class: "number wide-only", cell: (row) => row.generation },
    {
      title: "Status",
      class: rows.every(({ status }) => status === "succeeded") ? "wide-only" : "",
      cell: (row) => html`<${Status} status=${row.status} />`,
    },
    rows.some((row) => row.failure) && { title: "Why it failed", class: "prose", cell: whyItFailed },
  ];
}

/** A bound that is no number says so, and filters nothing. */
function Filters({ query }) {
  const bound = (name) => ({
    value: query[name] ?? "",
    onInput: ({ target }) => setQuery({ [name]: target.value, cursor: null }),
  });
  const field = ([name, { label, ...limits }]) => html`<${Field}
    label=${label} autocomplete="off" inputmode=${limits.whole ? "numeric" : "text"}
    error=${readNumber(query[name], limits).error} ...${bound(name)}
  />`;
  return html`<div class="filters">
    <${Field} label="Status" options=${statusOptions} ...${bound("status")} />
    ${Object.entries(BOUNDS).map(field)}
  </div>`;
}

export function Candidates({ job, version, query }) {
  const bounds = Object.entries(BOUNDS).map(([name, limits]) => [
    name,
    readNumber(query[name], limits).value,
  ]);
  const filters = { status: query.status, ...Object.fromEntries(bounds) };
  const choice = { ...filters, sort: query.sort ?? "fitness", order: query.order ?? bestFirst(job) };
  const wanted = { ...choice, cursor: query.cursor, limit: PAGE_SIZE };
  const page = useLoad((signal) => get(`v1/jobs/${job.id}/candidates`, wanted, signal), [wanted], version);
  const exporter = html`<${Action} action=${() => download(`v1/jobs/${job.id}/candidates.csv`, choice)}>Export CSV<//>`;
  const none = Object.values(filters).some((value) => value != null)
    ? html`<${Empty} title="No candidate matches"><a href=${jobHref(job.id, "candidates")}>Clear the filters</a><//>`
    : html`<${Empty} title="No candidates yet" />`;

  return html`<${Card} title="Candidates" tools=${exporter}>
    <${Filters} query=${query} />
    <${PagedTable} label="Candidate table" page=${page} cursor=${query.cursor} columns=${(rows) => columns(job, choice, rows)}>
      ${none}
    <//>
  <//>`;
}
