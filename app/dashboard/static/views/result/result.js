// A delivered model: its scores, its files, and a form to try it.
import { get } from "../../lib/api.js";
import { findDataset } from "../../lib/datasets.js";
import { useLoad } from "../../lib/loading.js";
import { html, useState } from "../../lib/ui.js";
import { loaded } from "../../parts/basics.js";
import { Field } from "../../parts/forms.js";
import { Batches } from "./batches.js";
import { Mistakes } from "./mistakes.js";
import { ModelCard } from "./model-card.js";
import { ofAModel } from "./models.js";
import { Predict } from "./predict.js";
import { Scores, TargetScores } from "./scores.js";
import { Threshold, chosenThreshold } from "./threshold.js";

/** A row of the upload, unless that has been deleted. */
async function exampleRow(job, { inputs }, signal) {
  const row = new Map(Object.entries((await findDataset(job.dataset, signal))?.preview?.[0] ?? {}));
  return Object.fromEntries(inputs.map(({ column }) => [column, row.get(column) ?? null]));
}

/** The model's `description`, with the `widget`, `hint` and `example` of a form for it. */
async function loadUsage(job, model, signal) {
  const part = (name) => get(`v1/jobs/${job.id}/model/${name}`, { model: model.id }, signal);
  const [description, form] = await Promise.all([part("description"), part("form")]);
  const example = form.widget === "columns" ? await exampleRow(job, description, signal) : form.example;
  return { ...form, description, example };
}

function EachTarget({ targets }) {
  const [shown, setShown] = useState(0);
  return html`<${TargetScores} targets=${targets} />
    <${Field}
      label="Target to show" options=${targets.map(({ target }, at) => [at, target])} value=${shown}
      onChange=${({ target }) => setShown(Number(target.value))}
    />
    <${Mistakes} scores=${targets[shown]} />`;
}

function Delivered({ job, model, query }) {
  const { result } = model;
  const usage = useLoad((signal) => loadUsage(job, model, signal), [model.id]);
  const threshold = chosenThreshold(result, query);
  const use = (usage) => html`<div class="columns even">
      <${ModelCard} job=${job} model=${model} usage=${usage} />
      <${Predict} job=${job} model=${model} usage=${usage} />
    </div>
    <${Batches} job=${job} model=${model} usage=${usage} />`;
  return html`<div class="columns even">
      <${Scores} jobId=${job.id} result=${result} />
      <div class="stack">
        ${result.targets ? html`<${EachTarget} targets=${result.targets} />` : html`<${Mistakes} scores=${result} />`}
      </div>
    </div>
    ${result.threshold != null && !result.targets && html`<${Threshold} job=${job} model=${model} chosen=${threshold} />`}
    ${loaded(usage, (data) => use({ ...data, threshold }))}`;
}

export const Result = ofAModel(Delivered);
