// Small pieces that every view uses.
import { percent, words } from "../lib/format.js";
import { useAction } from "../lib/loading.js";
import { html, useEffect } from "../lib/ui.js";

export function Heading({ title, above, beside, children }) {
  useEffect(() => {
    document.title = `${title} · Neatwork`;
  }, [title]);
  return html`<div class="heading">
    <div>
      <div class="row"><h1>${title}</h1>${beside}</div>
      ${above && html`<p class="muted">${above}</p>`}
    </div>
    <div class="row">${children}</div>
  </div>`;
}

export const Card = ({ title, note, tools, children }) => html`<section class="card" aria-label=${title}>
  <header>
    <div><h2>${title}</h2>${note && html`<p class="muted">${note}</p>`}</div>
    ${tools && html`<div class="row">${tools}</div>`}
  </header>
  ${children}
</section>`;

export const Empty = ({ title, children }) =>
  html`<div class="empty"><strong>${title}</strong>${children}</div>`;

export const Loading = ({ what = "Loading" }) =>
  html`<div class="empty" role="status"><span class="spinner" />${what}…</div>`;

export const Notice = ({ kind = "info", children }) =>
  html`<div class="notice ${kind}" role=${kind === "error" ? "alert" : "status"}>${children}</div>`;

/** `error` is an Error or its message. */
export const Failure = ({ error }) => error && html`<${Notice} kind="error">${error.message ?? error}<//>`;

/** Shows `view(data)` once `useLoad` has it. */
export function loaded({ data, error }, view) {
  if (error) return html`<${Failure} error=${error} />`;
  return data === undefined ? html`<${Loading} />` : view(data);
}

export const Status = ({ status }) => html`<span class="status ${status}">${words(status)}</span>`;

export const Progress = ({ job }) =>
  html`<progress value=${job.progress.fraction} aria-label="Budget used: ${percent(job.progress.fraction)}" />`;

export const Swatch = ({ colour }) =>
  html`<span class="swatch" style=${{ background: `var(--${colour})` }} />`;

/** `items` are [label, value, detail]. */
export const Stats = ({ items }) => html`<dl class="stats">
  ${items.map(
    ([label, value, detail]) => html`<div>
      <dt>${label}</dt>
      <dd><strong>${value}</strong><span class="muted">${detail}</span></dd>
    </div>`,
  )}
</dl>`;

export const Pairs = ({ items }) => html`<dl class="pairs">
  ${items.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
</dl>`;

/** `columns` are {title, cell(row), class, sort}, where `sort` is the header's aria-sort. */
export const Table = ({ label, columns, rows, busy }) => html`<div
  class="scroll" tabindex="0" role="region" aria-label=${label} aria-busy=${busy}
>
  <table>
    <thead>
      <tr>${columns.map((c) => html`<th scope="col" class=${c.class} aria-sort=${c.sort}>${c.title}</th>`)}</tr>
    </thead>
    <tbody>
      ${rows.map(
        (row, at) => html`<tr key=${row.id ?? at}>
          ${columns.map((c) => html`<td class=${c.class}>${c.cell(row)}</td>`)}
        </tr>`,
      )}
    </tbody>
  </table>
</div>`;

/** `options` are [value, label]. */
export const Toggle = ({
  label,
  options,
  value,
  onChange,
}) => html`<div class="toggle" role="group" aria-label=${label}>
  ${options.map(
    ([option, title]) =>
      html`<button type="button" aria-pressed=${option === value} onClick=${() => onChange(option)}>${title}</button>`,
  )}
</div>`;

/** A button that shows that its action is running, and why it failed. */
export function Action({ action, kind = "", children }) {
  const { run, busy, error } = useAction(action);
  return html`<button type="button" class=${kind} aria-busy=${busy} onClick=${() => run()}>${children}</button>
    ${error && html`<span class="field-error" role="alert">${error.message}</span>`}`;
}
