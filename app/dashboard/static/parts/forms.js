// Labelled inputs, and dialogs that hold a form.
import { useAction } from "../lib/loading.js";
import { html, useEffect, useId, useRef } from "../lib/ui.js";
import { Failure } from "./basics.js";
import { prose } from "./prose.js";

/** An input, a `textarea`, or with `options` ([value, label] each) a select. */
export function Field({
  label,
  hint,
  error,
  invalid = Boolean(error),
  options,
  suggestions,
  tag = options ? "select" : "input",
  children,
  ...rest
}) {
  const id = useId();
  const described = { id, "aria-invalid": invalid, "aria-describedby": `${id}-help` };
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <${tag} ...${described} ...${suggestions && { list: `${id}-list` }} ...${rest}>
      ${options?.map(([value, title]) => html`<option value=${value}>${title}</option>`) ?? children}
    <//>
    ${
      suggestions &&
      html`<datalist id="${id}-list">${suggestions.map((value) => html`<option value=${value} />`)}</datalist>`
    }
    <div id="${id}-help">
      ${error ? html`<p class="field-error" role="alert">${prose(error)}</p>` : hint && html`<p class="muted">${hint}</p>`}
    </div>
  </div>`;
}

/**
 * A problem's messages by the form's field. `fieldOf` maps the API's name for a field to the form's.
 * Messages that belong to no field go to `rest`, where they keep the API's name.
 */
export function fieldErrors(problem, fieldOf, rest = "form") {
  if (!problem?.errors?.length) return new Map(problem ? [["form", problem.message]] : []);
  const messages = new Map();
  for (const { field, message } of problem.errors) {
    const own = fieldOf(field);
    const lines = [messages.get(own ?? rest), own ? message : `${field}: ${message}`];
    messages.set(own ?? rest, lines.filter(Boolean).join("\n"));
  }
  return messages;
}

/** Opens itself when `reveal` changes to anything truthy, so that no error hides in it. */
export function Details({ summary, reveal, children }) {
  const details = useRef(null);
  useEffect(() => {
    if (reveal) details.current.open = true;
  }, [reveal]);
  return html`<details ref=${details}><summary>${summary}</summary>${children}</details>`;
}

/** A button that asks first. `action` gets the form's data. */
export function Confirm({ label, title, kind = "primary", action, children }) {
  const dialog = useRef(null);
  const { submit, busy, error } = useAction(async (form) => {
    await action(form);
    dialog.current?.close();
  });
  return html`<button type="button" onClick=${() => dialog.current.showModal()}>${label}</button>
    <dialog ref=${dialog} aria-label=${title}>
      <form class="stack" onSubmit=${submit}>
        <h2>${title}</h2>
        ${children}
        <${Failure} error=${error?.errors?.[0]?.message ?? error} />
        <div class="row end">
          <button type="button" onClick=${() => dialog.current.close()}>Back</button>
          <button class=${kind} aria-busy=${busy}>${label}</button>
        </div>
      </form>
    </dialog>`;
}
