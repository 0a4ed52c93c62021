// The ways to ask for one input of a model. Each has its `Fields`, and can `read` them from the form's data.
import { invalid } from "../../lib/api.js";
import { isPlainNumber } from "../../lib/numbers.js";
import { html } from "../../lib/ui.js";
import { Field } from "../../parts/forms.js";

const MOST_SUGGESTIONS = 200;

/** Numbers are shown and read with the upload's decimal mark. */
const hasDecimalComma = ({ profile }, name) =>
  profile.columns.some((each) => each.name === name && each.decimal_comma);

const columns = {
  Fields({ description, example, errors }) {
    const row = new Map(Object.entries(example));
    function field({ column, type, vocabulary }, at) {
      const value = String(row.get(column) ?? "");
      const shown =
        type === "number" && hasDecimalComma(description, column) ? value.replace(".", ",") : value;
      return html`<${Field}
        label=${column} name="column-${at}" autocomplete="off" placeholder="Missing" defaultValue=${shown}
        ...${type === "text" && { tag: "textarea", rows: 3 }}
        hint=${type === "time" && "Such as 14:30"} error=${errors.get(`inputs[0].${column}`)}
        suggestions=${type === "boolean" ? ["true", "false"] : vocabulary?.slice(0, MOST_SUGGESTIONS)}
      />`;
    }
    return html`<div class="filters">${description.inputs.map(field)}</div>`;
  },
  read(form, description) {
    // Whatever is not plainly a number goes as it was typed, and the service reads it as it would a cell.
    function value({ column, type }, typed) {
      if (!typed.trim()) return null;
      return type === "number" && isPlainNumber(typed) && !hasDecimalComma(description, column)
        ? Number(typed)
        : typed;
    }
    return Object.fromEntries(
      description.inputs.map((input, at) => [input.column, value(input, form.get(`column-${at}`))]),
    );
  },
};

const picture = {
  Fields: () =>
    html`<${Field} label="Image" name="image" type="file" accept="image/png,image/jpeg" required />`,
  read: (form) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(form.get("image"));
    }),
};

const json = {
  Fields: ({ hint, example }) => html`<${Field}
    tag="textarea" label="Input as JSON" name="json" rows="6" spellcheck=${false} hint=${hint}
    defaultValue=${example ? JSON.stringify(example, null, 1).replace(/\n */g, " ") : ""}
  />`,
  read(form) {
    try {
      return JSON.parse(form.get("json"));
    } catch (error) {
      throw invalid("json", `The input is not JSON: ${error.message}`);
    }
  },
};

export const WIDGETS = { columns, picture, json };
