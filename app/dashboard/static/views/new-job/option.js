// One field of an upload. Changing it reads the file again.
import { OPTION_LABELS } from "../../lib/datasets.js";
import { words } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Field } from "../../parts/forms.js";

/** Each of `options` is a name, or [value, label]. */
export const detected = (...options) => [
  ["", "Detect"],
  ...options.map((o) => (Array.isArray(o) ? o : [o, words(o)])),
];

export const asOptions = (names) => names.map((name) => [name, name]);

/** Whether the form's error is of one of these options, or advises setting one. */
export const blames = ({ error }, ...names) =>
  names.some((name) =>
    error?.errors?.some(({ field, message }) => field === name || message.includes(`\`${name}\``)),
  );

/** `clears` are the options that this one replaces. A typed value stays as it is until the field is left. */
export function Option({ form, name, clears = [], ...field }) {
  const value = form.options[name] ?? "";
  const cleared = Object.fromEntries(clears.map((each) => [each, null]));
  return html`<${Field}
    label=${OPTION_LABELS.get(name)} invalid=${blames(form, name)} ...${field.options ? { value } : { key: value, defaultValue: value }}
    onChange=${({ target }) => form.correct({ ...cleared, [name]: target.value })} ...${field}
  />`;
}
