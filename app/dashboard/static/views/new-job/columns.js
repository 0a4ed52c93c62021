// Changing one column's role or type.
import { words } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { roleOf, typeOf } from "../../parts/data-report.js";

const TYPES = ["number", "category", "boolean", "date", "time", "text"];

export function setIgnored({ options, correct }, name, ignored) {
  const others = (options.ignore ?? []).filter((each) => each !== name);
  const { [name]: _, ...otherTypes } = options.column_types ?? {};
  correct(ignored ? { ignore: [...others, name], column_types: otherTypes } : { ignore: others });
}

/** A column whose type is named is kept. */
export function setType({ options, correct }, name, type) {
  const ignore = options.ignore?.filter((each) => each !== name);
  correct({ ignore, column_types: { ...options.column_types, [name]: type } });
}

export function TypeChoice({ form, name, type }) {
  const named = form.options.column_types ?? {};
  return html`<select
    aria-label="Type of ${name}" value=${Object.hasOwn(named, name) ? named[name] : (type ?? "")}
    onChange=${({ target }) => setType(form, name, target.value)}
  >
    ${!type && html`<option value="" disabled>Choose a type</option>`}
    ${TYPES.map((each) => html`<option value=${each}>${words(each)}</option>`)}
  </select>`;
}

/** The cells of a report's table of columns, as controls. */
export function columnControls(form) {
  function role(column) {
    const ignored = form.options.ignore?.includes(column.name) ?? false;
    if (!column.used && !ignored) return roleOf(column);
    return html`<label class="row">
      <input
        type="checkbox" aria-label="Use ${column.name}" checked=${!ignored}
        onChange=${() => setIgnored(form, column.name, !ignored)}
      />Input
    </label>`;
  }
  const readAs = (column) =>
    column.reason === "target" || column.reason === "weight"
      ? typeOf(column)
      : html`<${TypeChoice} form=${form} name=${column.name} type=${column.type} />`;
  return { role, readAs };
}
