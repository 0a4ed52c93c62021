// Which of a job's delivered models a view is of.
import { get, getAll } from "../../lib/api.js";
import { isOpen, moment, score } from "../../lib/format.js";
import { useLoad, withoutRetry } from "../../lib/loading.js";
import { setQuery } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Empty, Failure, Loading, Notice, loaded } from "../../parts/basics.js";
import { Field } from "../../parts/forms.js";

/** The first request for a model's explanation waits for a worker. */
export const useExplanation = (job, model) =>
  useLoad(
    (signal) => withoutRetry(get(`v1/jobs/${job.id}/model/explanation`, { model: model.id }, signal)),
    [model.id],
  );

/** `models` are newest first. */
function Choice({ models, shown }) {
  const option = ({ id, current, result }, at) => [
    id,
    `Model ${models.length - at}${current ? " (current)" : ""}: validation ${score(result.validation)}, test ${score(result.test)}`,
  ];
  return html`<${Card} title="Delivered models" note="The job keeps every one. The current one is the best on validation.">
    ${!models[0].current && html`<${Notice}>The newest model did no better on validation, so the job keeps an earlier one as its current model.<//>`}
    <${Field}
      label="Model to show" options=${models.map(option)} value=${shown.id} hint="Delivered ${moment(shown.created_at)}"
      onChange=${({ target }) => setQuery({ model: target.value, threshold: null })}
    />
  <//>`;
}

function Chosen({ job, query, View }) {
  const listed = useLoad(
    (signal) => getAll(`v1/jobs/${job.id}/models`, {}, signal),
    [job.id],
    job.finished_at,
  );
  return loaded(listed, (models) => {
    const shown = models.find(({ id, current }) => (query.model ? id === query.model : current));
    if (!shown) return html`<${Failure} error="The job has no such model." />`;
    return html`${models.length > 1 && html`<${Choice} models=${models} shown=${shown} />`}
      <${View} key=${shown.id} job=${job} model=${shown} query=${query} />`;
  });
}

function NoModel({ job }) {
  if (job.stage === "delivery") return html`<${Loading} what="Storing the model" />`;
  if (!isOpen(job)) return html`<${Empty} title="This job has no model" />`;
  return html`<${Empty} title="No model yet">It comes when the job ends. Cancel the job to get the best so far.<//>`;
}

/** A view of a job, from a view of one of its models. */
export const ofAModel =
  (View) =>
  ({ job, query }) =>
    job.result && job.stage !== "delivery"
      ? html`<${Chosen} job=${job} query=${query} View=${View} />`
      : html`<section class="card"><${NoModel} job=${job} /></section>`;
