// How a data set was read.
import { count, shape, text, whole, words } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Notice, Table } from "./basics.js";
import { prose } from "./prose.js";

const MOST_CLASSES = 12;
const MOST_COLUMNS = 300;
const ROWS = { image: "image", sequence: "sequence" };

export function sizeOf({ kind, rows, graphs }) {
  if (graphs) return count(rows, graphs.level === "node" ? "labelled node" : "graph");
  return count(rows, ROWS[kind] ?? "row");
}

function facts(dataset) {
  const { task, graphs, columns, dropped_rows: dropped } = dataset;
  const inputs = columns.filter(({ used }) => used).length;
  return [
    sizeOf(dataset),
    graphs && `${count(graphs.nodes, "node")} and ${count(graphs.edges, "edge")} in all`,
    inputs > 0 ? count(inputs, "input") : `shape ${shape(dataset.shape)}`,
    task,
    dropped && `${whole(dropped)} without a target left out`,
  ].filter(Boolean);
}

function Classes({ dataset }) {
  // An object would put labels that look like numbers first, so `labels` gives the order.
  const counted = dataset.labels.map((label) => [text(label), dataset.class_counts[label]]);
  const chip = ([label, rows]) =>
    html`<li><strong>${label}</strong> <span class="muted">${rows != null && `(${sizeOf({ ...dataset, rows })})`}</span></li>`;
  return html`<ul class="row chips" aria-label="Classes">
    ${counted.slice(0, MOST_CLASSES).map(chip)}
    ${counted.length > MOST_CLASSES && html`<li>and ${whole(counted.length - MOST_CLASSES)} more</li>`}
  </ul>`;
}

export function roleOf({ used, reason }) {
  if (reason === "target") return html`<span class="status running">Target</span>`;
  if (reason === "weight") return "Weight";
  return used ? "Input" : html`<span class="muted">Left out: ${reason}</span>`;
}

export const typeOf = ({ type }) => words(type);

function Columns({ dataset: { columns, preview }, role = roleOf, readAs = typeOf }) {
  const sample = ({ name }) =>
    preview
      .filter((row) => Object.hasOwn(row, name))
      .map((row) => text(row[name]))
      .join(", ");
  const shown = [
    { title: "Column", class: "name", cell: ({ name }) => name },
    { title: "Role", class: "wraps", cell: role },
    { title: "Read as", cell: readAs },
    { title: "Missing", class: "number wide-only", cell: ({ missing }) => whole(missing) },
    { title: "Distinct", class: "number wide-only", cell: ({ distinct }) => whole(distinct) },
    preview.length > 0 && { title: "First values", class: "sample muted wide-only", cell: sample },
  ];
  const hidden = columns.length - MOST_COLUMNS;
  return html`<${Table} label="How the columns were read" columns=${shown} rows=${columns.slice(0, MOST_COLUMNS)} />
    ${hidden > 0 && html`<p class="muted">And ${count(hidden, "more column")}.</p>`}`;
}

function Preview({ rows }) {
  const columns = Object.keys(rows[0]).map((name) => ({ title: name, cell: (row) => text(row[name]) }));
  return html`<${Table} label="A few of the rows" columns=${columns} rows=${rows} />`;
}

export const SplitReason = ({ split }) =>
  split && html`<p><strong>Split.</strong> ${prose(split.reason)}</p>`;

/** `role` and `readAs` draw those cells of a column, where they can be changed. */
export function DataReport({ dataset, role, readAs }) {
  const { labels, notes, columns, preview, split } = dataset;
  return html`<p><strong>${facts(dataset).join(" · ")}</strong></p>
    ${labels.length > 0 && html`<${Classes} dataset=${dataset} />`}
    <${SplitReason} split=${split} />
    ${notes.length > 0 && html`<${Notice}>${notes.map((note) => html`<p>${prose(note)}</p>`)}<//>`}
    ${
      columns.length > 0
        ? html`<${Columns} dataset=${dataset} role=${role} readAs=${readAs} />`
        : preview.length > 0 && html`<${Preview} rows=${preview} />`
    }`;
}
