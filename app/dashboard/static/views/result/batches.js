// Predicting a whole file, and the answers that the service still keeps.
import { download, get, remove, send, session, unlessGone } from "../../lib/api.js";
import { count, percent, whole } from "../../lib/format.js";
import { useAction, useLoad, useTicks } from "../../lib/loading.js";
import { withQuery } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { Action, Card, Failure, Notice, Status } from "../../parts/basics.js";
import { Details, Field } from "../../parts/forms.js";
import { Warning } from "./answer.js";

const SHOWN = 10;
const POLL_MS = 1000;
const FORMATS = { csv: "CSV", parquet: "Parquet" };
const AS_FOUND = ["", "As the file shows"];

const isOpen = ({ status }) => status === "queued" || status === "running";

async function loadBatches(job, signal) {
  const { items } = await get("v1/batches", { job: job.id, limit: SHOWN }, signal);
  const found = await Promise.all(items.map(({ id }) => unlessGone(get(`v1/batches/${id}`, {}, signal))));
  return found.filter(Boolean);
}

function standing(batch) {
  if (batch.status === "failed") return "";
  if (batch.status === "succeeded")
    return `${count(batch.answers, "answer")}, kept until ${new Date(batch.expires_at).toLocaleString()}`;
  return batch.rows ? `${whole(batch.answered)} of ${whole(batch.rows)}` : "Not read yet";
}

const Warnings = ({ warnings }) => html`<${Details} summary=${count(warnings.length, "warning")}>
  <div class="stack">
    ${warnings.map((each) => html`<${Warning} ...${each} column="${each.column}, in ${count(each.count, "row")}" />`)}
  </div>
<//>`;

function Batch({ batch, onDeleted }) {
  const share = batch.rows ? batch.answered / batch.rows : 0;
  const button = ([format, name]) =>
    html`<${Action} action=${() => download(`v1/batches/${batch.id}/answers`, { format })}>Download ${name}<//>`;
  return html`<div class="stack" role="group" aria-label=${batch.name}>
    <div class="row">
      <strong>${batch.name}</strong><${Status} status=${batch.status} />
      ${isOpen(batch) && html`<progress value=${share} aria-label="Answered: ${percent(share)}" />`}
      <span class="muted">${standing(batch)}</span>
      ${batch.status === "succeeded" && Object.entries(FORMATS).map(button)}
      ${!session.value.read_only && html`<${Action} action=${() => remove(`v1/batches/${batch.id}`).then(onDeleted)}>Delete<//>`}
    </div>
    ${batch.waiting && html`<${Notice}>${batch.waiting}<//>`}
    <${Failure} error=${batch.error?.replace(/^file: /, "")} />
    ${batch.warnings.length > 0 && html`<${Warnings} warnings=${batch.warnings} />`}
  </div>`;
}

function Upload({ job, model, usage, onSent }) {
  const { description, threshold } = usage;
  const { submit, busy, error } = useAction(async (body) => {
    if (threshold != null) body.set("threshold", threshold);
    await send(withQuery(`v1/jobs/${job.id}/batches`, { model: model.id }), { method: "POST", body });
    onSent();
  });
  const table = html`<${Details} summary="Options for a table">
    <div class="filters">
      <${Field} label="Column to keep" name="keep" hint="It is copied to the answers, such as an id" />
      <${Field} label="Decimal mark" name="decimal" options=${[AS_FOUND, [".", "Point"], [",", "Comma"]]} />
      <${Field} label="Order of dates" name="day_first" options=${[AS_FOUND, [true, "Day first"], [false, "Month first"]]} />
    </div>
  <//>`;
  return html`<form class="stack" onSubmit=${submit}>
    <${Field} label="File of inputs" name="file" type="file" required hint="In the form of the upload, without the target; or JSON" />
    ${description.profile.columns.length > 0 && !description.profile.graphs && table}
    <div><button aria-busy=${busy}>Upload and answer</button></div>
    <${Failure} error=${error} />
  </form>`;
}

export function Batches(props) {
  const { job } = props;
  const [changes, setChanges] = useState(0);
  const [busy, setBusy] = useState(false);
  const ticks = useTicks(POLL_MS);
  async function load(signal) {
    const batches = await loadBatches(job, signal);
    setBusy(batches.some(isOpen));
    return batches;
  }
  const { data, stale, error } = useLoad(load, [job.id, changes], busy && ticks);
  const changed = () => setChanges((before) => before + 1);
  return html`<${Card} title="Answer a whole file" note="Up to millions of rows. It goes on when you leave the page">
    ${!session.value.read_only && html`<${Upload} ...${props} onSent=${changed} />`}
    <${Failure} error=${error} />
    ${(data ?? stale)?.map((batch) => html`<${Batch} key=${batch.id} batch=${batch} onDeleted=${changed} />`)}
  <//>`;
}
