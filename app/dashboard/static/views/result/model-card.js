// What a model is made of, its downloads, and code that uses it.
import { download } from "../../lib/api.js";
import { count, numberOf, whole } from "../../lib/format.js";
import { candidateHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Action, Card, Table } from "../../parts/basics.js";
import { Snippets } from "../../parts/code.js";
import { snippets } from "./snippets.js";

const FORMATS = { keras: "Keras", savedmodel: "SavedModel", onnx: "ONNX" };

function makeup({ type, members, trees, pretrained }) {
  if (type !== "network" && type !== "Forest")
    return count(members, `${type} probe`) + (pretrained ? `, on ${pretrained}` : "");
  return count(members, type.toLowerCase()) + (trees ? `, ${count(trees, "tree")}` : "");
}

function Composition({ jobId, parts }) {
  const link = (number) => html`<a href=${candidateHref(jobId, number)}>Candidate ${number}</a>`;
  const columns = [
    { title: "From", cell: ({ candidate }) => link(numberOf(candidate)) },
    { title: "Made of", class: "wraps", cell: makeup },
    { title: "Parameters", class: "number wide-only", cell: ({ parameters }) => whole(parameters) },
    { title: "Weight", class: "number", cell: ({ weight }) => `${Math.round(100 * weight)}%` },
  ];
  return html`<${Table} label="What the model is made of" columns=${columns} rows=${parts} />`;
}

/** `usage` is {description, example, widget, threshold}. */
export function ModelCard({ job, model, usage }) {
  const { members, parameters, composition } = model.result;
  const button = ([format, name]) => html`<${Action}
    kind=${format === "keras" ? "primary" : ""} action=${() => download(`v1/jobs/${job.id}/model`, { format, model: model.id })}
  >Download ${name}<//>`;
  return html`<${Card} title="Model" note="${count(members, "member")}, with ${count(parameters, "parameter")}">
    ${composition && html`<${Composition} jobId=${job.id} parts=${composition} />`}
    <div class="row">${Object.entries(FORMATS).map(button)}</div>
    <${Snippets} label="Code that uses the model" code=${snippets(job.id, { ...usage, modelId: model.current ? null : model.id })} />
  <//>`;
}
