// Where a model was wrong on the test rows.
import { brief, count, percent, text, whole } from "../../lib/format.js";
import { inOrder } from "../../lib/series.js";
import { html } from "../../lib/ui.js";
import { Card, Table } from "../../parts/basics.js";
import { DASHED, Plot, dots, line } from "../../parts/chart.js";

const CLASS_COLUMNS = [
  { title: "Class", class: "name", cell: ({ label }) => text(label) },
  { title: "Precision", class: "number", cell: ({ precision }) => percent(precision) },
  { title: "Recall", class: "number", cell: ({ recall }) => percent(recall) },
  { title: "Rows", class: "number", cell: ({ rows }) => whole(rows) },
];

const Classes = ({ classes }) => html`<${Card}
  title="Precision and recall" note="Of the test rows predicted as a class, how many are it; and of those that are it, how many were found."
>
  <div class="capped"><${Table} label="Scores of each class" columns=${CLASS_COLUMNS} rows=${classes} /></div>
<//>`;

function Confusion({ labels, counts }) {
  function row(cells, at) {
    const total = cells.reduce((sum, cell) => sum + cell, 0) || 1;
    const shaded = (cell) => html`<td
      class=${cell ? "" : "muted"} style=${{ "--share": `${cell ? 10 + (45 * cell) / total : 0}%` }}
    >${whole(cell)}</td>`;
    return html`<tr><th scope="row">${text(labels[at])}</th>${cells.map(shaded)}</tr>`;
  }
  return html`<${Card} title="Confusion matrix" note="Test rows, by true label (down) and predicted label (across)">
    <div class="scroll" tabindex="0" role="region" aria-label="Counts of test rows">
      <table class="confusion" style=${{ "--labels": labels.length }}>
        <thead><tr><td />${labels.map((label) => html`<th scope="col">${text(label)}</th>`)}</tr></thead>
        <tbody>${counts.map(row)}</tbody>
      </table>
    </div>
  <//>`;
}

function Residuals({ actual, predicted, coverage }) {
  const ends = [Math.min(...predicted), Math.max(...predicted)].map((x) => ({ x, y: 0 }));
  const build = () => ({
    datasets: [
      dots("Test row", inOrder(predicted.map((x, at) => ({ x, y: actual[at] - x }))), "series-0", {
        pointRadius: 3.5,
      }),
      line("No error", ends, "series-1", DASHED),
    ],
    x: { title: "Predicted" },
    y: { title: "Actual − predicted" },
    describe: ({ x, y }) => `Predicted ${brief(x)}, actual ${brief(x + y)}`,
  });
  return html`<${Card} title="Residuals" note="Of ${count(actual.length, "test row")}">
    <${Plot} label="Residuals against predicted values" build=${build} inputs=${[actual]} />
    ${coverage != null && html`<p>The model's 90% intervals hold the true value in <strong>${percent(coverage)}</strong> of the test rows.</p>`}
  <//>`;
}

/** `scores` are a result, or one target's part of it. */
export const Mistakes = ({
  scores: { classes, confusion_matrix: confusion, residuals, interval_coverage: coverage },
}) => [
  classes && html`<${Classes} classes=${classes} />`,
  confusion && html`<${Confusion} ...${confusion} />`,
  residuals && html`<${Residuals} ...${residuals} coverage=${coverage} />`,
];
