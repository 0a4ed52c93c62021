// What to predict.
import { targetsOf } from "../../lib/datasets.js";
import { html } from "../../lib/ui.js";
import { Details, Field } from "../../parts/forms.js";
import { Option, asOptions, blames, detected } from "./option.js";

const UNLISTED = {
  photos: {
    placeholder: "The folders",
    hint: "A column of the zip's table, or a level of folders: 0 is the outermost.",
  },
  arrays: { label: "Array to predict", placeholder: "y" },
  graph: { label: "Values to predict", placeholder: "The first" },
};

const chosen = ({ dataset, options }) => (options.target ? [options.target].flat() : targetsOf(dataset));
const choose = ({ correct }, first, further) =>
  correct({ target: [first, ...further.filter((name) => name !== first)] });

function Further({ form, names }) {
  const [first, ...further] = chosen(form);
  const others = names.filter((name) => name !== first);
  const picked = ({ target }) =>
    choose(
      form,
      first,
      Array.from(target.selectedOptions, ({ value }) => value),
    );
  return html`<${Details} summary="Predict several columns, or weigh the rows" reveal=${blames(form, "weight")}>
    <div class="filters halves">
      <${Field} tag="select" multiple size="6" label="Also predict" hint="Ctrl or Shift picks several." onChange=${picked}>
        ${others.map((name) => html`<option value=${name} selected=${further.includes(name)}>${name}</option>`)}
      <//>
      <${Option} form=${form} name="weight" options=${[["", "None"], ...asOptions(others)]} />
    </div>
  <//>`;
}

/** The first target is chosen in a list of its own, as most data has only one. */
function First({ form, names }) {
  const [first, ...further] = chosen(form);
  return html`<${Option}
    form=${form} name="target" options=${asOptions(names)} value=${first}
    onChange=${({ target }) => choose(form, target.value, further)}
  />`;
}

export function Targets({ form, holds }) {
  const names = form.dataset?.columns.map(({ name }) => name) ?? [];
  return html`<div class="filters halves">
      ${
        names.length
          ? html`<${First} form=${form} names=${names} />`
          : html`<${Option} form=${form} name="target" placeholder="The last one" ...${UNLISTED[holds]} />`
      }
      <${Option} form=${form} name="task" options=${detected("classification", "regression")} />
    </div>
    ${names.length > 0 && holds === "table" && html`<${Further} form=${form} names=${names} />`}`;
}
