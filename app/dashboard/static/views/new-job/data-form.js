// The first step of a new job: choosing its data, and seeing how that was read.
import { get } from "../../lib/api.js";
import { EXAMPLES, targetsOf } from "../../lib/datasets.js";
import { instant } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { html, useState } from "../../lib/ui.js";
import { Card, Failure, Loading } from "../../parts/basics.js";
import { DataReport } from "../../parts/data-report.js";
import { Field } from "../../parts/forms.js";
import { columnControls } from "./columns.js";
import { isReady } from "./data-choice.js";
import { Options } from "./options.js";
import { Trouble } from "./trouble.js";

function Drop({ file, open }) {
  const [over, setOver] = useState(false);
  const dragging = (isOver) => (event) => {
    event.preventDefault();
    setOver(isOver);
  };
  const dropped = (event) => {
    dragging(false)(event);
    open(event.dataTransfer.files[0]);
  };
  const picked = ({ target }) => {
    open(target.files[0]);
    target.value = "";
  };
  return html`<label class="drop ${over ? "over" : ""}" onDragOver=${dragging(true)} onDragLeave=${dragging(false)} onDrop=${dropped}>
    <input type="file" class="unseen" aria-label="Data file" onChange=${picked} />
    <strong>${file?.name ?? "Drop a file here, or choose one"}</strong>
    <span class="muted">${file ? "Drop or choose another to replace it" : "A table (CSV, TSV, Parquet, xlsx), an .npz file or a zip"}</span>
  </label>`;
}

function Earlier({ picked = "", dataset, pick }) {
  const newest = useLoad((signal) => get("v1/datasets", {}, signal), [picked]);
  const uploads = (newest.data ?? newest.stale)?.items ?? [];
  const option = (each) => [
    each.id,
    `${each.name}, predicting ${targetsOf(each).join(", ")} (${instant(each.created_at)})`,
  ];
  const offered = new Map([...uploads, ...(dataset?.created_at ? [dataset] : [])].map(option));
  return html`<${Field}
    label="Or use an earlier upload or an example" value=${picked} onChange=${({ target }) => pick(target.value)}
    options=${[["", "None"], ...offered, ...Object.entries(EXAMPLES)]}
  />`;
}

export function DataForm({ data }) {
  const state = data.state.use();
  const { file, dataset, busy, error } = state;
  const form = { ...state, ...data };
  const tools = file && [
    busy && dataset && html`<span role="status">Reading again…</span>`,
    html`<button class="link" onClick=${data.clear}>Remove the file</button>`,
  ];
  return html`<${Card} title="1. Data" tools=${tools}>
    <${Drop} file=${file} open=${data.open} />
    ${!file && html`<${Earlier} picked=${state.picked} dataset=${dataset} pick=${data.pick} />`}
    ${error && (file ? html`<${Trouble} form=${form} />` : html`<${Failure} error=${error} />`)}
    ${busy && !dataset && html`<${Loading} what=${file ? "Uploading and reading" : "Loading"} />`}
    ${file && (dataset || error) && html`<${Options} key=${file.name} form=${form} />`}
    ${
      dataset?.notes &&
      html`<div class="stack" aria-busy=${!isReady(state)}>
        <${DataReport} dataset=${dataset} ...${file && columnControls(form)} />
      </div>`
    }
  <//>`;
}
