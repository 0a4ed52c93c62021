// Which rows are held out.
import { OPTION_LABELS } from "../../lib/datasets.js";
import { html } from "../../lib/ui.js";
import { Details, Field } from "../../parts/forms.js";
import { Option, asOptions, blames, detected } from "./option.js";

const HELD_OUT = { validation_file: "validation", test_file: "test" };

function HeldOut({ form, name }) {
  const [file, label] = [form.options[name], OPTION_LABELS.get(name)];
  if (!file) {
    return html`<${Field}
      label=${label} type="file" hint="Its rows replace the ${HELD_OUT[name]} split."
      onChange=${({ target }) => form.correct({ [name]: target.files[0] })}
    />`;
  }
  return html`<div class="field held-out">
    <p>${label}: <strong>${file.name}</strong></p>
    <button onClick=${() => form.correct({ [name]: null })}>Remove the ${HELD_OUT[name]} file</button>
  </div>`;
}

/** A random split excludes one by a column, so choosing either clears the other. */
export function Splitting({ form }) {
  const { dataset, options } = form;
  const names = dataset?.columns.filter(({ reason }) => reason !== "target").map(({ name }) => name) ?? [];
  const byColumn = (name, hint) =>
    (names.length > 0 || options[name]) &&
    html`<${Option}
      form=${form} name=${name} hint=${hint} clears=${name === "time" && options.series ? [] : ["split"]}
      options=${names.length ? detected(...asOptions(names)) : undefined}
    />`;
  const reveal = blames(form, "group", "time", "split", ...Object.keys(HELD_OUT));
  return html`<${Details} summary="Choose the validation and test rows" reveal=${reveal}>
    <div class="filters">
      ${byColumn("group", "Such as a patient's id.")}
      ${byColumn("time", options.series ? "It orders each sequence's steps." : "The latest rows are the test.")}
      <${Option} form=${form} name="split" options=${detected("random")} clears=${options.series ? ["group"] : ["group", "time"]} />
    </div>
    <div class="filters halves">${Object.keys(HELD_OUT).map((name) => html`<${HeldOut} form=${form} name=${name} />`)}</div>
  <//>`;
}
