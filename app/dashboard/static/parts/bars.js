import { html, useState } from "../lib/ui.js";

/** The first `most` of `items`, each {name, value, shown}, as bars from zero. `scale` is the value of a full bar. */
export function Bars({ label, items, most = items.length, scale }) {
  const [all, setAll] = useState(false);
  const values = items.map(({ value }) => value);
  const [low, high] = [Math.min(0, ...values), scale ?? Math.max(0, ...values)];
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  const bar = ({ name, value, shown }) => html`<li>
    <span>${name}</span>
    <span class="track" aria-hidden="true">
      <span class=${value < 0 ? "negative" : ""} style=${{ marginLeft: share(Math.min(0, value) - low), width: share(Math.abs(value)) }} />
    </span>
    <span class="number">${shown}</span>
  </li>`;
  return html`<ul class="bars" aria-label=${label}>${items.slice(0, all ? undefined : most).map(bar)}</ul>
    ${
      items.length > most &&
      html`<div><button type="button" class="link" onClick=${() => setAll(!all)}>${all ? "Show fewer" : `Show all ${items.length}`}</button></div>`
    }`;
}
