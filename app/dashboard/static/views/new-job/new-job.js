import { get, session } from "../../lib/api.js";
import { useLoad } from "../../lib/loading.js";
import { jobHref, setQuery } from "../../lib/router.js";
import { html, useEffect, useMemo } from "../../lib/ui.js";
import { Empty, Heading, loaded } from "../../parts/basics.js";
import { DataForm } from "./data-form.js";
import { draftFor } from "./draft.js";
import { likeness } from "./likeness.js";
import { SearchForm } from "./search-form.js";

function Form({ query, warmStart, like }) {
  const draft = useMemo(() => draftFor(warmStart, like), []);
  useEffect(() => draft.data.keep, []);
  useEffect(() => {
    if (!query.dataset) return;
    if (query.dataset !== draft.entries.value.dataset) draft.data.pick(query.dataset);
    setQuery({ dataset: null });
  }, [query.dataset]);
  if (session.value.read_only)
    return html`<${Empty} title="This key is read-only">Sign in with another to start a job.<//>`;
  return html`<div class="columns"><${DataForm} data=${draft.data} /><${SearchForm} draft=${draft} /></div>`;
}

export const NewJob = ({ query }) => html`<${Heading} title="New job" /><${Form} query=${query} />`;

export function Retrain({ id, query }) {
  const load = (signal) =>
    Promise.all(["", "/model/description"].map((part) => get(`v1/jobs/${id}${part}`, {}, signal)));
  return loaded(useLoad(load, [id]), ([job, { profile }]) => {
    const about = html`Starts from the population and settings of <a href=${jobHref(id)}>${job.name}</a>, and reads the file as that job's was read.`;
    return html`<${Heading} title="Retrain on new data" about=${[about]} />
      <${Form} query=${query} warmStart=${id} like=${likeness(profile)} />`;
  });
}
