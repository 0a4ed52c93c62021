import { download, get, getAll, session } from "../lib/api.js";
import { brief, count, isOpen, moment, numberOf, score, text, whole } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { candidateHref, setQuery } from "../lib/router.js";
import { snippets } from "../lib/snippets.js";
import { html, useState } from "../lib/ui.js";
import { Action, Card, Empty, Failure, Loading, Notice, Table, Toggle, loaded } from "../parts/basics.js";
import { DASHED, Plot, dots, line } from "../parts/chart.js";
import { Code } from "../parts/code.js";
import { Field } from "../parts/forms.js";
import { Predict } from "./predict.js";
import { Scores, TargetScores } from "./scores.js";

const FORMATS = { keras: "Keras", savedmodel: "SavedModel", onnx: "ONNX" };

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

function Composition({ jobId, parts }) {
  const link = (number) => html`<a href=${candidateHref(jobId, number)}>Candidate ${number}</a>`;
  const makeup = ({ type, members, trees, pretrained }) =>
    type === "network" || type === "Forest"
      ? count(members, type.toLowerCase()) + (trees ? `, ${count(trees, "tree")}` : "")
      : count(members, `${type} probe`) + (pretrained ? `, on ${pretrained}` : "");
  const columns = [
    { title: "From", cell: ({ candidate }) => link(numberOf(candidate)) },
    { title: "Made of", cell: makeup },
    { title: "Weight", class: "number", cell: ({ weight }) => `${Math.round(100 * weight)}%` },
  ];
  return html`<${Table} label="What the model is made of" columns=${columns} rows=${parts} />`;
}

function Model({ job, model, description }) {
  const [shown, setShown] = useState("Keras");
  const code = snippets(job.id, description, model.current ? null : model.id);
  const { members, parameters, composition } = model.result;
  const button = ([format, name]) => html`<${Action}
    kind=${format === "keras" ? "primary" : ""} action=${() => download(`v1/jobs/${job.id}/model`, { format, model: model.id })}
  >Download ${name}<//>`;
  return html`<${Card} title="Model" note="${count(members, "member")}, with ${count(parameters, "parameter")}">
    ${composition && html`<${Composition} jobId=${job.id} parts=${composition} />`}
    <div class="row">${Object.entries(FORMATS).map(button)}</div>
    <${Toggle} label="Code for" options=${Object.keys(code).map((name) => [name, name])} value=${shown} onChange=${setShown} />
    <${Code} label="Code that uses the model" code=${code[shown]} />
  <//>`;
}

function Delivered({ job, model }) {
  const { targets } = model.result;
  const [shown, setShown] = useState(0);
  const { confusion_matrix: confusion, residuals } = targets?.[shown] ?? model.result;
  const path = `v1/jobs/${job.id}/model/description`;
  const description = useLoad((signal) => get(path, { model: model.id }, signal), [model.id]);
  return html`<div class="columns even">
      <${Scores} jobId=${job.id} result=${model.result} />
      <div class="stack">
        ${targets && html`<${TargetScores} targets=${targets} />`}
        ${
          targets &&
          html`<${Field}
            label="Target to show" options=${targets.map(({ target }, at) => [at, target])} value=${shown}
            onChange=${({ target }) => setShown(Number(target.value))}
          />`
        }
        ${confusion && html`<${Confusion} ...${confusion} />`}
        ${residuals && html`<${Residuals} ...${residuals} />`}
      </div>
    </div>
    ${loaded(
      description,
      (data) => html`<div class="columns even">
      <${Model} job=${job} model=${model} description=${data} />
      ${!session.value.read_only && html`<${Predict} job=${job} modelId=${model.id} description=${data} />`}
    </div>`,
    )}`;
}

/** `models` are newest first. */
function Choice({ models, shown }) {
  const option = ({ id, created_at: created, current, result }, at) => [
    id,
    [
      `Model ${models.length - at}${current ? " (current)" : ""}`,
      `validation ${score(result.validation)}`,
      `test ${score(result.test)}`,
      moment(created),
    ].join(" · "),
  ];
  return html`<${Card} title="Delivered models" note="The job keeps every one. The current one is the best on validation.">
    ${!models[0].current && html`<${Notice}>The newest model did no better on validation, so the job keeps an earlier one as its current model.<//>`}
    <${Field} label="Model to show" options=${models.map(option)} value=${shown.id} onChange=${({ target }) => setQuery({ model: target.value })} />
  <//>`;
}

function Models({ job, query }) {
  const listed = useLoad(
    (signal) => getAll(`v1/jobs/${job.id}/models`, {}, signal),
    [job.id],
    job.finished_at,
  );
  return loaded(listed, (models) => {
    const shown = models.find(({ id, current }) => (query.model ? id === query.model : current));
    if (!shown) return html`<${Failure} error="The job has no such model." />`;
    return html`${models.length > 1 && html`<${Choice} models=${models} shown=${shown} />`}
      <${Delivered} key=${shown.id} job=${job} model=${shown} />`;
  });
}

export function Result({ job, query }) {
  if (job.stage === "delivery")
    return html`<section class="card"><${Loading} what="Storing the model" /></section>`;
  if (job.result) return html`<${Models} job=${job} query=${query} />`;
  return html`<section class="card">
    ${
      isOpen(job)
        ? html`<${Empty} title="No model yet">It comes when the job ends. Cancel the job to get the best so far.<//>`
        : html`<${Empty} title="This job has no model" />`
    }
  </section>`;
}
