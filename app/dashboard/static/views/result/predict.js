import { post, session } from "../../lib/api.js";
import { useLoad, withoutRetry } from "../../lib/loading.js";
import { withQuery } from "../../lib/router.js";
import { html, useRef, useState } from "../../lib/ui.js";
import { Card, Failure } from "../../parts/basics.js";
import { fieldErrors } from "../../parts/forms.js";
import { Reply } from "./answer.js";
import { WIDGETS } from "./widgets.js";

const TOO_LARGE = "It is too large for this form. Send it as a file, under “Answer a whole file”.";

/** An answer goes when its input is edited, and is asked for again when the threshold moves. */
function Form({ job, model, usage }) {
  const { description, widget, threshold } = usage;
  const { Fields, read } = WIDGETS[widget];
  const [asked, setAsked] = useState(null);
  const turns = useRef(0);

  async function predict() {
    const request = {
      inputs: [await read(asked.form, description)],
      threshold,
      explain: description.kind === "table" || "typical_values" in description,
    };
    return post(withQuery(`v1/jobs/${job.id}/predict`, { model: model.id }), request);
  }
  const { data: reply, error } = useLoad(
    async () => asked && withoutRetry(predict()),
    [asked?.turn, threshold],
  );
  function submit(event) {
    event.preventDefault();
    setAsked({ form: new FormData(event.currentTarget), turn: ++turns.current });
  }

  const isColumn = (field) =>
    widget === "columns" && description.inputs.some(({ column }) => field === `inputs[0].${column}`);
  const errors = fieldErrors(error, (field) => (isColumn(field) ? field : "form"));
  return html`<form class="stack" onSubmit=${submit} onInput=${() => setAsked(null)}>
    <${Fields} ...${usage} errors=${errors} />
    <div><button class="primary" aria-busy=${Boolean(asked && !reply && !error)}>Predict</button></div>
    <${Failure} error=${error?.status === 413 ? TOO_LARGE : errors.get("form")} />
    ${reply && html`<${Reply} reply=${reply} targets=${description.targets} threshold=${threshold} />`}
  </form>`;
}

export function Predict(props) {
  const { target } = props.usage.description;
  return html`<${Card} title="Try a prediction" note=${target && `Of ${target}`}>
    ${session.value.read_only ? html`<p class="muted">A read-only key cannot ask for predictions.</p>` : html`<${Form} ...${props} />`}
  <//>`;
}
