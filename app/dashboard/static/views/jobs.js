import { get, session } from "../lib/api.js";
import { count, duration, isOpen, metricName, moment, percent, score, words } from "../lib/format.js";
import { useLoad, useTicks } from "../lib/loading.js";
import { go, href, setQuery } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Empty, Heading, Progress, Status, Table, loaded } from "../parts/basics.js";
import { Field } from "../parts/forms.js";
import { Pager, statusOptions } from "../parts/lists.js";
import { MOST_COMPARED } from "./compare.js";

const PAGE_SIZE = 25;

const detailed = (main, detail) => html`${main}<div class="muted">${detail}</div>`;

function progress(job) {
  const { fraction, seconds, seconds_left: left, evaluated } = job.progress;
  if (!isOpen(job)) return detailed(duration(seconds), count(evaluated, "candidate"));
  const note = job.waiting
    ? "No worker"
    : `${percent(fraction)}${left == null ? "" : `, ${duration(left)} left`}`;
  return detailed(html`<${Progress} job=${job} />`, note);
}

const COLUMNS = [
  {
    title: "Job",
    class: "name",
    cell: (job) =>
      detailed(
        html`<a href=${href(`/jobs/${job.id}`)}>${job.name}</a>`,
        `${words(job.config.strategy)} search`,
      ),
  },
  {
    title: "Status",
    cell: (job) =>
      html`<${Status} status=${job.status} />${isOpen(job) && html`<div class="narrow-only">${progress(job)}</div>`}`,
  },
  {
    title: "Best",
    class: "number",
    cell: (job) => detailed(score(job.best?.fitness), metricName(job.config.metric)),
  },
  { title: "Test", class: "number wide-only", cell: (job) => score(job.result?.test) },
  { title: "Progress", class: "wide-only", cell: progress },
  { title: "Created", class: "wide-only", cell: (job) => moment(job.created_at) },
];

function NoJobs({ filtered }) {
  if (filtered) return html`<${Empty} title="No job matches"><a href="#/">Clear the filters</a><//>`;
  return html`<${Empty} title="No jobs yet">
    <p>Give Neatwork a data set and a time budget, and watch it evolve a network.</p>
    ${!session.value.read_only && html`<a class="button primary" href="#/new">Start your first job</a>`}
  <//>`;
}

export function Jobs({ query }) {
  const { name = "", status = "", cursor } = query;
  const [chosen, setChosen] = useState([]);
  const wanted = { name, status, cursor, limit: PAGE_SIZE };
  const jobs = useLoad((signal) => get("v1/jobs", wanted, signal), [wanted], useTicks(2000));
  const filter = (field) => (event) => setQuery({ [field]: event.target.value, cursor: null });
  const choice = {
    title: html`<span class="unseen">Compare</span>`,
    class: "tick",
    cell: ({ id, name }) => html`<input
      type="checkbox" aria-label="Compare ${name}" checked=${chosen.includes(id)}
      disabled=${chosen.length >= MOST_COMPARED && !chosen.includes(id)}
      onChange=${(event) => setChosen(event.target.checked ? [...chosen, id] : chosen.filter((each) => each !== id))}
    />`,
  };

  return html`<${Heading} title="Jobs">
      <button disabled=${chosen.length < 2} onClick=${() => go(href("/compare", { jobs: chosen.join() }))}>
        ${chosen.length < 2 ? "Tick jobs to compare" : `Compare ${chosen.length} jobs`}
      </button>
      ${!session.value.read_only && html`<a class="button primary" href="#/new">New job</a>`}
    <//>
    <section class="card stack">
      <div class="filters">
        <${Field} label="Name" type="search" value=${name} onInput=${filter("name")} />
        <${Field} label="Status" options=${statusOptions} value=${status} onChange=${filter("status")} />
      </div>
      ${loaded({ data: jobs.stale, ...jobs }, ({ items, next }) =>
        items.length
          ? html`<${Table} label="Jobs" columns=${[choice, ...COLUMNS]} rows=${items} busy=${!jobs.data} />
              <${Pager} cursor=${cursor} next=${jobs.data && next} />`
          : html`<${NoJobs} filtered=${name || status || cursor} />`,
      )}
    </section>`;
}
