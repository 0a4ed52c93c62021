import { get, invalid, post } from "../lib/api.js";
import { brief, percent, shape, text } from "../lib/format.js";
import { useAction, useLoad } from "../lib/loading.js";
import { withQuery } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Card, Failure, Notice, loaded } from "../parts/basics.js";
import { Field, fieldErrors } from "../parts/forms.js";

const MOST_LABELS = 5;
const MOST_SUGGESTIONS = 200;
const MOST_PREFILLED_NUMBERS = 1000;

const zeros = ([side, ...rest]) => Array.from({ length: side }, () => (rest.length ? zeros(rest) : 0));

/** A row of the upload, unless that has been deleted. */
function firstRow(job, signal) {
  return get(`v1/datasets/${job.dataset}`, {}, signal).then(
    ({ preview }) => new Map(Object.entries(preview[0] ?? {})),
    (error) => (error.status === 404 ? new Map() : Promise.reject(error)),
  );
}

const table = {
  Fields({ job, description, errors }) {
    const field =
      (row) =>
      ({ column, type, vocabulary }, at) => html`<${Field}
      label=${column} name="column-${at}" autocomplete="off" placeholder="Missing" defaultValue=${row.get(column) ?? ""}
      ...${type === "number" && { type, step: "any" }} hint=${type === "time" && "Such as 14:30"} error=${errors.get(`inputs[0].${column}`)}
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

const image = {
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

const graphHint = ({ graphs }) =>
  graphs.node_id == null
    ? 'One graph: {"x": [each node\'s features], "edge_index": [[sources], [targets]]}'
    : 'One graph: {"nodes": [rows of nodes.csv], "edges": [rows of edges.csv]}';

const json = {
  Fields({ description: { kind, profile } }) {
    const small = kind !== "graph" && profile.shape.reduce((a, b) => a * b) <= MOST_PREFILLED_NUMBERS;
    const hint =
      kind === "graph" ? graphHint(profile) : `A list of numbers, of shape ${shape(profile.shape)}.`;
    return html`<${Field}
      tag="textarea" label="Input as JSON" name="json" rows="5" spellcheck=${false} hint=${hint}
      defaultValue=${small ? JSON.stringify(zeros(profile.shape)).replaceAll(",", ", ") : ""}
    />`;
  },
  read(form) {
    try {
      return JSON.parse(form.get("json"));
    } catch (error) {
      throw invalid("json", `The input is not JSON: ${error.message}`);
    }
  },
};

function Answer({ predictions, probabilities, labels }) {
  const [prediction] = predictions;
  if (predictions.length > 1) {
    return html`<p class="answer" role="status"><span class="muted">For each node</span> ${predictions.map(text).join(", ")}</p>`;
  }
  const likeliest = (labels ?? [])
    .map((label, at) => [text(label), probabilities[0][at]])
    .sort((a, b) => b[1] - a[1]);
  return html`<div class="answer" role="status">
    <p><span class="muted">Prediction</span> <strong>${labels ? text(prediction) : brief(prediction)}</strong></p>
    ${likeliest
      .slice(0, MOST_LABELS)
      .map(
        ([label, share]) =>
          html`<div class="share"><span>${label}</span><progress value=${share} aria-hidden="true" /><span>${percent(share)}</span></div>`,
      )}
    ${labels && likeliest[0][0] !== text(prediction) && html`<p class="muted">The job's metric favours this label over the likeliest one.</p>`}
  </div>`;
}

function Warning({ column, count, examples, message }) {
  const values =
    examples.length > 0 && ` (${examples.map(text).join(", ")}${count > examples.length ? ", …" : ""})`;
  return html`<${Notice} kind="warning"><strong>${column}</strong>${values}: ${message}<//>`;
}

export function Predict({ job, modelId, description }) {
  const { kind, profile, inputs } = description;
  const { Fields, read } =
    kind === "table" ? table : kind === "image" && profile.white != null ? image : json;
  const { submit, busy, error, data } = useAction(async (form) =>
    post(withQuery(`v1/jobs/${job.id}/predict`, { model: modelId }), {
      inputs: [await read(form, description)],
    }),
  );
  const isColumn = (field) => inputs.some(({ column }) => field === `inputs[0].${column}`);
  const errors = fieldErrors(error, (field) => (isColumn(field) ? field : "form"));
  return html`<${Card} title="Try a prediction" note=${description.target && `Of ${description.target}`}>
    <form class="stack" onSubmit=${submit}>
      <${Fields} job=${job} description=${description} errors=${errors} />
      <div><button class="primary" aria-busy=${busy}>Predict</button></div>
      <${Failure} error=${errors.get("form")} />
      ${data?.warnings.map((warning) => html`<${Warning} ...${warning} />`)}
      ${data && html`<${Answer} ...${data} />`}
    </form>
  <//>`;
}
