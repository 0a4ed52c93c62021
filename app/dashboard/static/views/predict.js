import { get, invalid, post } from "../lib/api.js";
import { brief, percent, text } from "../lib/format.js";
import { useAction, useLoad } from "../lib/loading.js";
import { withQuery } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Card, Failure, Notice, loaded } from "../parts/basics.js";
import { Field, fieldErrors } from "../parts/forms.js";

const MOST_LABELS = 5;
const MOST_SUGGESTIONS = 200;

/** A row of the upload, unless that has been deleted. */
function firstRow(job, signal) {
  return get(`v1/datasets/${job.dataset}`, {}, signal).then(
    ({ preview }) => new Map(Object.entries(preview[0] ?? {})),
    (error) => (error.status === 404 ? new Map() : Promise.reject(error)),
  );
}

const columns = {
  Fields({ job, description, errors }) {
    const field =
      (row) =>
      ({ column, type, vocabulary }, at) => html`<${Field}
      label=${column} name="column-${at}" autocomplete="off" placeholder="Missing" defaultValue=${row.get(column) ?? ""}
      ...${type === "number" && { type, step: "any" }} ...${type === "text" && { tag: "textarea", rows: 3 }}
      hint=${type === "time" && "Such as 14:30"} error=${errors.get(`inputs[0].${column}`)}
      suggestions=${type === "boolean" ? ["true", "false"] : vocabulary?.slice(0, MOST_SUGGESTIONS)}
    />`;
    const example = useLoad((signal) => firstRow(job, signal), [job.id]);
    return loaded(example, (row) => html`<div class="filters">${description.inputs.map(field(row))}</div>`);
  },
  read(form, { inputs }) {
    // A number sent as text would be read with the upload's decimal mark, which may be a comma.
    const value = (type, typed) => (typed === "" ? null : type === "number" ? Number(typed) : typed);
    return Object.fromEntries(
      inputs.map(({ column, type }, at) => [column, value(type, form.get(`column-${at}`))]),
    );
  },
};

const picture = {
  Fields: () =>
    html`<${Field} label="Image" name="image" type="file" accept="image/png,image/jpeg" required />`,
  read: (form) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(form.get("image"));
    }),
};

const json = {
  Fields: ({ asking: { hint, example } }) => html`<${Field}
    tag="textarea" label="Input as JSON" name="json" rows="5" spellcheck=${false} hint=${hint}
    defaultValue=${example ? JSON.stringify(example).replaceAll(",", ", ") : ""}
  />`,
  read(form) {
    try {
      return JSON.parse(form.get("json"));
    } catch (error) {
      throw invalid("json", `The input is not JSON: ${error.message}`);
    }
  },
};

const WIDGETS = { columns, picture, json };

function Answer({ predictions, probabilities, labels, title = "Prediction" }) {
  const [prediction] = predictions;
  if (predictions.length > 1) {
    return html`<p class="answer" role="status"><span class="muted">For each node</span> ${predictions.map(text).join(", ")}</p>`;
  }
  const likeliest = (labels ?? [])
    .map((label, at) => [text(label), probabilities[0][at]])
    .sort((a, b) => b[1] - a[1]);
  return html`<div class="answer" role="status">
    <p><span class="muted">${title}</span> <strong>${labels ? text(prediction) : brief(prediction)}</strong></p>
    ${likeliest
      .slice(0, MOST_LABELS)
      .map(
        ([label, share]) =>
          html`<div class="share"><span>${label}</span><progress value=${share} aria-hidden="true" /><span>${percent(share)}</span></div>`,
      )}
    ${labels && likeliest[0][0] !== text(prediction) && html`<p class="muted">The job's metric favours this label over the likeliest one.</p>`}
  </div>`;
}

function Answers({ targets, predictions, probabilities, labels }) {
  const own = (values, name) => values && Object.hasOwn(values, name) ? values[name] : undefined;
  return targets.map(
    ({ target }) => html`<${Answer}
      title=${target} predictions=${[predictions[0][target]]}
      probabilities=${[own(probabilities?.[0], target)]} labels=${own(labels, target)}
    />`,
  );
}

function Warning({ column, count, examples, message }) {
  const values =
    examples.length > 0 && ` (${examples.map(text).join(", ")}${count > examples.length ? ", …" : ""})`;
  return html`<${Notice} kind="warning"><strong>${column}</strong>${values}: ${message}<//>`;
}

function PredictionForm({ job, modelId, description, asking }) {
  const { inputs, targets } = description;
  const { Fields, read } = WIDGETS[asking.widget];
  const { submit, busy, error, data } = useAction(async (form) =>
    post(withQuery(`v1/jobs/${job.id}/predict`, { model: modelId }), {
      inputs: [await read(form, description)],
    }),
  );
  const isColumn = (field) => inputs.some(({ column }) => field === `inputs[0].${column}`);
  const errors = fieldErrors(error, (field) => (isColumn(field) ? field : "form"));
  return html`<${Card} title="Try a prediction" note=${description.target && `Of ${description.target}`}>
    <form class="stack" onSubmit=${submit}>
      <${Fields} job=${job} description=${description} asking=${asking} errors=${errors} />
      <div><button class="primary" aria-busy=${busy}>Predict</button></div>
      <${Failure} error=${errors.get("form")} />
      ${data?.warnings.map((warning) => html`<${Warning} ...${warning} />`)}
      ${data && html`<${targets ? Answers : Answer} targets=${targets} ...${data} />`}
    </form>
  <//>`;
}

export function Predict(props) {
  const { job, modelId } = props;
  const path = `v1/jobs/${job.id}/model/form`;
  const asking = useLoad((signal) => get(path, { model: modelId }, signal), [modelId]);
  return loaded(asking, (data) => html`<${PredictionForm} ...${props} asking=${data} />`);
}
