import { html, useState } from "../lib/ui.js";

/** Browsers offer the clipboard only to HTTPS and localhost. */
export function Code({ label, code }) {
  const [copied, setCopied] = useState(null);
  const copy = () => navigator.clipboard.writeText(code).then(() => setCopied(code));
  return html`<div class="code">
    <pre tabindex="0" role="region" aria-label=${label}>${code}</pre>
    ${navigator.clipboard && html`<button onClick=${copy}>${copied === code ? "Copied" : "Copy"}</button>`}
  </div>`;
}
