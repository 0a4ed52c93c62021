// Why a file could not be read, and the ways on from there.
import { OPTION_LABELS } from "../../lib/datasets.js";
import { html, useEffect, useRef } from "../../lib/ui.js";
import { Notice } from "../../parts/basics.js";
import { prose } from "../../parts/prose.js";
import { TypeChoice, setIgnored } from "./columns.js";

// The service names a cell as "Row 7, column 'age':", with the name as Python quotes it.
const CELL = /^Row \d+, column (['"])((?:\\.|(?!\1).)*)\1:/;
const ESCAPES = { n: "\n", r: "\r", t: "\t" };

function unescaped(_, escape) {
  if (escape.length > 1) return String.fromCodePoint(parseInt(escape.slice(1), 16));
  return ESCAPES[escape] ?? escape;
}

const columnIn = (message) => message.match(CELL)?.[2].replace(/\\(x\w{2}|u\w{4}|U\w{8}|.)/g, unescaped);

const ColumnRemedy = ({
  form,
  name,
}) => html`<label class="row">Read as <${TypeChoice} form=${form} name=${name} /></label>
  <button onClick=${() => setIgnored(form, name, true)}>Leave the column out</button>`;

export function Trouble({ form }) {
  const { error, before, retry, undo } = form;
  const box = useRef(null);
  useEffect(() => {
    box.current.scrollIntoView({ block: "nearest" });
  }, [error]);
  const causes = error.errors?.length ? error.errors : [{ message: error.message }];
  const column = columnIn(causes[0].message);
  const cause = ({ field, message }) =>
    html`<p>${OPTION_LABELS.has(field) && html`<strong>${OPTION_LABELS.get(field)}: </strong>`}${prose(message)}</p>`;
  return html`<div ref=${box} class="trouble">
    <${Notice} kind="error">
      ${causes.map(cause)}
      <div class="row">
        ${column != null && html`<${ColumnRemedy} form=${form} name=${column} />`}
        ${error.status !== 422 && html`<button onClick=${retry}>Try again</button>`}
        ${before?.file && html`<button onClick=${undo}>Undo this change</button>`}
      </div>
    <//>
  </div>`;
}
