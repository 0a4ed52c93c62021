// Small pieces that every view uses.
import { percent, words } from "../lib/format.js";
import { useAction } from "../lib/loading.js";
import { html, useEffect } from "../lib/ui.js";
import { prose } from "./prose.js";

/** Those of `facts` that there are, on one line. */
export const Facts = ({ facts }) =>
  html`<p class="muted">${facts.filter(Boolean).map((fact, at) => [at > 0 && " · ", fact])}</p>`;

export function Heading({ title, about, beside, children }) {
  useEffect(() => {
    document.title = `${title} · Neatwork`;
  }, [title]);
  return html`<div class="heading">
    <div>
      <div class="row"><h1>${title}</h1>${beside}</div>
      ${about && html`<${Facts} facts=${about} />`}
    </div>
    <div class="row">${children}</div>
  </div>`;
}

/** The heading of a page within a job. */
export const Subheading = ({ title, about, beside, children }) => html`<div class="heading">
  <div>
    <div class="row"><h2 class="large">${title}</h2>${beside}</div>
    <${Facts} facts=${about} />
  </div>
  <div class="row">${children}</div>
</div>`;

export const Card = ({ title, note, tools, children }) => html`<section class="card" aria-label=${title}>
  <header>
    <div><h2>${title}</h2>${note && html`<p class="muted">${note}</p>`}</div>
    ${tools && html`<div class="row">${tools}</div>`}
  </header>
  ${children}
</section>`;

export const Empty = ({ title, children }) =>
  html`<div class="empty"><strong>${title}</strong>${children}</div>`;

export const NotFound = ({ why = "There is no such page", children }) => html`<${Heading} title="Not found" />
  <${Empty} title=${why}>${children ?? html`<a href="#/">See all jobs</a>`}<//>`;

export const Loading = ({ what = "Loading" }) =>
  html`<div class="empty" role="status"><span class="spinner" />${what}…</div>`;

export const Notice = ({ kind = "info", children }) =>
  html`<div class="notice ${kind}" role=${kind === "error" ? "alert" : "status"}>${children}</div>`;

/** `error` is an Error or its message. */
export const Failure = ({ error }) =>
  error && html`<${Notice} kind="error">${prose(error.message ?? error)}<//>`;

/** Shows `view(data)` once `useLoad` has it. */
export function loaded({ data, error }, view) {
  if (error) return html`<${Failure} error=${error} />`;
  return data === undefined ? html`<${Loading} />` : view(data);
}

export const Status = ({ status }) => html`<span class="status ${status}">${words(status)}</span>`;

export const detailed = (main, detail) => html`${main}<div class="muted">${detail}</div>`;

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

export const Pairs = ({ items, abreast }) => html`<dl class="pairs ${abreast ? "abreast" : ""}">
  ${items.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
</dl>`;

/** `columns` are {title, cell(row), class, sort}, where `sort` is the header's aria-sort; or false, to be skipped. */
export function Table({ label, columns, rows, busy, isCurrent }) {
  const shown = columns.filter(Boolean);
  return html`<div class="scroll" tabindex="0" role="region" aria-label=${label} aria-busy=${busy}>
    <table>
      <thead>
        <tr>${shown.map((c) => html`<th scope="col" class=${c.class} aria-sort=${c.sort}>${c.title}</th>`)}</tr>
      </thead>
      <tbody>
        ${rows.map(
          (row, at) => html`<tr key=${row.id ?? at} aria-current=${isCurrent?.(row) || undefined}>
            ${shown.map((c) => html`<td class=${c.class}>${c.cell(row)}</td>`)}
          </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}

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
