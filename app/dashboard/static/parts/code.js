import { html, useState } from "../lib/ui.js";
import { Toggle } from "./basics.js";

/** Browsers offer the clipboard only to HTTPS and localhost. */
export function Code({ label, code }) {
  const [copied, setCopied] = useState(null);
  const copy = () => navigator.clipboard.writeText(code).then(() => setCopied(code));
  return html`<div class="code">
    <pre tabindex="0" role="region" aria-label=${label}>${code}</pre>
    ${navigator.clipboard && html`<button onClick=${copy}>${copied === code ? "Copied" : "Copy"}</button>`}
  </div>`;
}

/** `code` holds a snippet under each name, of which the user picks one. */
export function Snippets({ label, code }) {
  const names = Object.keys(code);
  const [shown, setShown] = useState(names[0]);
  return html`<${Toggle} label="Code for" options=${names.map((name) => [name, name])} value=${shown} onChange=${setShown} />
    <${Code} label=${label} code=${code[shown]} />`;
}
