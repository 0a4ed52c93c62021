import { session } from "../lib/api.js";
import { go, href, listed, setQuery } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Empty, Heading } from "../parts/basics.js";
import { Field } from "../parts/forms.js";
import { JobList } from "../parts/job-list.js";
import { statusOptions } from "../parts/lists.js";
import { MOST_COMPARED } from "./compare.js";

function NoJobs({ filtered }) {
  const clear = () => setQuery({ name: null, status: null, cursor: null });
  if (filtered)
    return html`<${Empty} title="No job matches"><button class="link" onClick=${clear}>Clear the filters</button><//>`;
  return html`<${Empty} title="No jobs yet">
    <p>Give Neatwork a data set and a time budget, and watch it evolve a network.</p>
    ${!session.value.read_only && html`<a class="button primary" href="#/new">Start your first job</a>`}
  <//>`;
}

function ticks(ticked) {
  const toggled = (id) => (ticked.includes(id) ? ticked.filter((each) => each !== id) : [...ticked, id]);
  return {
    title: html`<span class="unseen">Compare</span>`,
    class: "tick",
    cell: ({ id, name }) => html`<input
      type="checkbox" aria-label="Compare ${name}" checked=${ticked.includes(id)}
      disabled=${ticked.length >= MOST_COMPARED && !ticked.includes(id)}
      onChange=${() => setQuery({ ticked: toggled(id).join() })}
    />`,
  };
}

export function Jobs({ query }) {
  const { name = "", status = "", cursor } = query;
  const ticked = listed(query.ticked);
  const filter = (field) => (event) => setQuery({ [field]: event.target.value, cursor: null });

  return html`<${Heading} title="Jobs">
      ${ticked.length > 0 && html`<button class="quiet" onClick=${() => setQuery({ ticked: null })}>Untick all</button>`}
      <button disabled=${ticked.length < 2} onClick=${() => go(href("/compare", { jobs: ticked.join() }))}>
        ${ticked.length < 2 ? "Tick jobs to compare" : `Compare ${ticked.length} jobs`}
      </button>
      ${!session.value.read_only && html`<a class="button primary" href="#/new">New job</a>`}
    <//>
    <section class="card stack">
      <div class="filters">
        <${Field} label="Name" type="search" value=${name} onInput=${filter("name")} />
        <${Field} label="Status" options=${statusOptions} value=${status} onChange=${filter("status")} />
      </div>
      <${JobList} filters=${{ name: name.trim(), status }} cursor=${cursor} first=${ticks(ticked)}>
        <${NoJobs} filtered=${name || status || cursor} />
      <//>
    </section>`;
}
