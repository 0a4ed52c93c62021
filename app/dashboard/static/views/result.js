import { download, get, session } from "../lib/api.js";
import { brief, count, isOpen, metricName, numberOf, score, text, whole } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { candidateHref } from "../lib/router.js";
import { snippets } from "../lib/snippets.js";
import { html, useState } from "../lib/ui.js";
import { Action, Card, Empty, Loading, Pairs, Table, Toggle, loaded } from "../parts/basics.js";
import { DASHED, Plot, dots, line } from "../parts/chart.js";
import { Code } from "../parts/code.js";
import { Predict } from "./predict.js";

const FORMATS = { keras: "Keras", savedmodel: "SavedModel", onnx: "ONNX" };

function Scores({ job: { id, result } }) {
  const rows = [
    { name: "This model, on the test split", value: result.test, main: true },
    { name: "Baseline: the same answer for every row", value: result.baseline },
    { name: "Its candidate, on validation", value: result.validation },
  ];
  const columns = [
    {
      title: "Scored",
      class: "prose",
      cell: ({ name, main }) => (main ? html`<strong>${name}</strong>` : name),
    },
    {
      title: metricName(result.metric),
      class: "number",
      cell: ({ value, main }) => (main ? html`<strong>${score(value)}</strong>` : score(value)),
    },
  ];
  const others = Object.entries(result.test_metrics).filter(([name]) => name !== result.metric);
  const number = numberOf(result.candidate);
  return html`<${Card}
    title="Scores" note=${count(result.test_rows, "test row")}
    tools=${html`<a href=${candidateHref(id, number)}>Open candidate ${number}</a>`}
  >
    <${Table} label="Test score and baseline" columns=${columns} rows=${rows} />
    <h3>Other test metrics</h3>
    <${Pairs} items=${others.map(([name, value]) => [metricName(name), score(value)])} />
  <//>`;
}

function Confusion({ labels, counts }) {
  function row(cells, at) {
    const total = cells.reduce((sum, cell) => sum + cell, 0) || 1;
    const shaded = (cell) => html`<td
      class=${cell ? "" : "muted"} style=${{ "--share": `${cell ? 10 + (45 * cell) / total : 0}%` }}
    >${whole(cell)}</td>`;
    return html`<tr><th scope="row" title=${text(labels[at])}>${text(labels[at])}</th>${cells.map(shaded)}</tr>`;
  }
  return html`<${Card} title="Confusion matrix" note="Test rows, by true label (down) and predicted label (across)">
    <div class="scroll" tabindex="0" role="region" aria-label="Counts of test rows">
      <table class="confusion" style=${{ "--labels": labels.length }}>
        <thead><tr><td />${labels.map((label) => html`<th scope="col" title=${text(label)}>${text(label)}</th>`)}</tr></thead>
        <tbody>${counts.map(row)}</tbody>
      </table>
    </div>
  <//>`;
}

function Residuals({ actual, predicted }) {
  const ends = [Math.min(...predicted), Math.max(...predicted)].map((x) => ({ x, y: 0 }));
  const build = () => ({
    datasets: [
      dots(
        "Test row",
        predicted.map((x, at) => ({ x, y: actual[at] - x })),
        "series-0",
        { pointRadius: 3.5 },
      ),
      line("No error", ends, "series-1", DASHED),
    ],
    x: { title: "Predicted" },
    y: { title: "Actual − predicted" },
    describe: ({ x, y }) => `Predicted ${brief(x)}, actual ${brief(x + y)}`,
  });
  return html`<${Card} title="Residuals" note="Of ${count(actual.length, "test row")}">
    <${Plot} label="Residuals against predicted values" build=${build} inputs=${[actual]} />
  <//>`;
}

function Model({ job, description }) {
  const [shown, setShown] = useState("Keras");
  const code = snippets(job.id, description);
  const { members, parameters } = job.result;
  const button = ([format, name]) => html`<${Action}
    kind=${format === "keras" ? "primary" : ""} action=${() => download(`v1/jobs/${job.id}/model`, { format })}
  >Download ${name}<//>`;
  return html`<${Card} title="Model" note="${members > 1 ? `The average of ${members} networks` : "One network"}, with ${count(parameters, "parameter")}">
    <div class="row">${Object.entries(FORMATS).map(button)}</div>
    <${Toggle} label="Code for" options=${Object.keys(code).map((name) => [name, name])} value=${shown} onChange=${setShown} />
    <${Code} label="Code that uses the model" code=${code[shown]} />
  <//>`;
}

function Delivered({ job }) {
  const { confusion_matrix: confusion, residuals } = job.result;
  const description = useLoad((signal) => get(`v1/jobs/${job.id}/model/description`, {}, signal), [job.id]);
  return html`<div class="columns even">
      <${Scores} job=${job} />
      ${confusion && html`<${Confusion} ...${confusion} />`}
      ${residuals && html`<${Residuals} ...${residuals} />`}
    </div>
    ${loaded(
      description,
      (data) => html`<div class="columns even">
      <${Model} job=${job} description=${data} />
      ${!session.value.read_only && html`<${Predict} job=${job} description=${data} />`}
    </div>`,
    )}`;
}

export function Result({ job }) {
  if (job.stage === "delivery")
    return html`<section class="card"><${Loading} what="Storing the model" /></section>`;
  if (job.result) return html`<${Delivered} job=${job} />`;
  return html`<section class="card">
    ${
      isOpen(job)
        ? html`<${Empty} title="No model yet">It comes when the job ends. Cancel the job to get the best so far.<//>`
        : html`<${Empty} title="This job has no model" />`
    }
  </section>`;
}
