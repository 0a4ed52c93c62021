// The list of uploads, and the page of one.
import { get, remove, session } from "../lib/api.js";
import { datasetHref, targetsOf } from "../lib/datasets.js";
import { instant, words } from "../lib/format.js";
import { useLoad, useTicks, withoutReads } from "../lib/loading.js";
import { href, replace } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Card, Empty, Heading, Loading, NotFound, detailed } from "../parts/basics.js";
import { DataReport, sizeOf } from "../parts/data-report.js";
import { Confirm } from "../parts/forms.js";
import { JobList } from "../parts/job-list.js";
import { PAGE_SIZE, PagedTable } from "../parts/lists.js";

const SPLITS = {
  random: "At random",
  copies: "Copies together",
  group: "By group",
  time: "By time",
  given: "As given",
};

function Delete({ dataset, after = () => {} }) {
  const erase = () => withoutReads(() => remove(`v1/datasets/${dataset.id}`).then(after));
  return html`<${Confirm} label="Delete" title="Delete ${dataset.name}?" kind="danger" action=${erase}>
    <p>This is the upload of ${instant(dataset.created_at)}. Its jobs keep their models, but cannot be resumed.</p>
  <//>`;
}

const columns = () => [
  {
    title: "Data set",
    class: "name",
    cell: ({ id, name, created_at: created }) =>
      detailed(html`<a href=${datasetHref(id)}>${name}</a>`, instant(created)),
  },
  { title: "Holds", class: "wraps", cell: (dataset) => detailed(sizeOf(dataset), words(dataset.kind)) },
  {
    title: "Predicts",
    class: "prose wide-only",
    cell: (dataset) => detailed(targetsOf(dataset).join(", "), words(dataset.task)),
  },
  {
    title: "Split",
    class: "wraps wide-only",
    cell: ({ split }) => detailed(SPLITS[split?.method ?? "random"], split?.time ?? split?.group),
  },
  !session.value.read_only && {
    title: html`<span class="unseen">Actions</span>`,
    class: "actions",
    cell: (dataset) => html`<${Delete} dataset=${dataset} />`,
  },
];

export function Datasets({ query: { cursor } }) {
  const wanted = { cursor, limit: PAGE_SIZE };
  const page = useLoad((signal) => get("v1/datasets", wanted, signal), [wanted], useTicks(5000));
  return html`<${Heading} title="Data sets">
      ${!session.value.read_only && html`<a class="button primary" href="#/new">Upload for a new job</a>`}
    <//>
    <section class="card stack">
      <${PagedTable} label="Data sets" page=${page} cursor=${cursor} columns=${columns}>
        <${Empty} title=${cursor ? "No older uploads" : "No uploads yet"}>
          ${cursor ? html`<a href="#/datasets">See the newest</a>` : "The file of each new job is listed here."}
        <//>
      <//>
    </section>`;
}

export function Dataset({ id, query }) {
  const { data: dataset, error } = useLoad((signal) => get(`v1/datasets/${id}`, {}, signal), [id]);
  if (error) return html`<${NotFound} why=${error.message}><a href="#/datasets">See all data sets</a><//>`;
  if (!dataset) return html`<${Loading} />`;
  const actions = html`<a class="button primary" href=${href("/new", { dataset: id })}>New job on it</a>
    <${Delete} dataset=${dataset} after=${() => replace("#/datasets")} />`;
  const about = [`Predicts ${targetsOf(dataset).join(", ")}`, `Uploaded ${instant(dataset.created_at)}`];
  return html`<${Heading} title=${dataset.name} about=${about}>${!session.value.read_only && actions}<//>
    <${Card} title="How it was read" note="Its id is ${id}."><${DataReport} dataset=${dataset} /><//>
    <${Card} title="Its jobs">
      <${JobList} filters=${{ dataset: id }} cursor=${query.cursor}><${Empty} title="No job uses it" /><//>
    <//>`;
}
