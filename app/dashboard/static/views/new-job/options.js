// The options of an upload that suit its kind of data.
import { get } from "../../lib/api.js";
import { useLoad } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Details } from "../../parts/forms.js";
import { Option, blames, detected } from "./option.js";
import { Splitting } from "./splitting.js";
import { Targets } from "./targets.js";

const YES_OR_NO = detected(["true", "Yes"], ["false", "No"]);
// An option that changes the columns' names clears the choices that go by name.
const BY_NAME = ["target", "weight", "ignore", "column_types", "group", "time", "series"];

/** `of` lists what a file must be for the option to apply. */
const READING = {
  header: { of: ["table"], clears: BY_NAME, options: YES_OR_NO },
  delimiter: {
    of: ["table", "nodes"],
    clears: BY_NAME,
    options: detected([",", "Comma"], [";", "Semicolon"], "tab", "space", ["|", "Bar"], [":", "Colon"]),
  },
  decimal: { of: ["table", "nodes"], options: detected([".", "Point"], [",", "Comma"]) },
  day_first: { of: ["table", "nodes"], options: YES_OR_NO },
  encoding: { of: ["table", "nodes", "photos"], clears: BY_NAME, placeholder: "Detect" },
  sheet: { of: ["table"], clears: BY_NAME, placeholder: "The largest" },
  series: { of: ["table"], placeholder: "None" },
  image_size: {
    of: ["photos"],
    placeholder: "By their median",
    inputmode: "numeric",
    hint: "The longer side, in pixels.",
  },
  add_reverse_edges: {
    of: ["nodes", "graph"],
    options: [
      ["", "No"],
      ["true", "Yes: the graph is undirected"],
    ],
  },
};

/** What the file is: a table, photos, arrays, a graph, or a table of a graph's nodes. Null until it has been read. */
function shapeOf({ file, dataset }) {
  if (!dataset) return null;
  if (dataset.graphs) return dataset.columns.length ? "nodes" : "graph";
  if (/\.npz$/i.test(file.name)) return "arrays";
  return dataset.kind === "image" ? "photos" : "table";
}

function Reading({ form, holds }) {
  const kinds = useLoad((signal) => get("v1/kinds", {}, signal), []).data ?? [];
  const applies = ([name, { of }]) => !holds || of.includes(holds) || form.options[name];
  const option = ([name, { of, ...field }]) =>
    html`<${Option} key=${name} form=${form} name=${name} ...${field} />`;
  const reveal = blames(form, "kind", ...Object.keys(READING));
  return html`<${Details} summary="Correct how the file is read" reveal=${reveal}>
    <div class="filters">
      ${Object.entries(READING).filter(applies).map(option)}
      <${Option} form=${form} name="kind" options=${detected(...kinds)} />
    </div>
  <//>`;
}

export function Options({ form }) {
  const holds = shapeOf(form);
  return html`<${Targets} form=${form} holds=${holds} />
    <${Reading} form=${form} holds=${holds} />
    ${!form.dataset?.graphs && html`<${Splitting} form=${form} />`}`;
}
