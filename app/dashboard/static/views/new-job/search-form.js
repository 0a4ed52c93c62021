// The second step of a new job: its name, budget and settings.
import { send } from "../../lib/api.js";
import { duration } from "../../lib/format.js";
import { useAction } from "../../lib/loading.js";
import { go, jobHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Failure, Toggle } from "../../parts/basics.js";
import { Details, Field, fieldErrors } from "../../parts/forms.js";
import { SecondsField } from "../../parts/seconds.js";
import { isReady } from "./data-choice.js";
import { hasBudget, request } from "./request.js";

const BUDGETS = [30, 120, 600, 3600].map((each) => [String(each), duration(each)]);
const DEFAULT_SECONDS = "120";
const FIELDS = new Map([
  ["name", "name"],
  ["dataset", "form"],
  ["budget.seconds", "seconds"],
  ["config", "config"],
]);
const EXAMPLE = '{"seed": 1, "metric": "balanced_accuracy", "minimize": "parameters"}';

async function start({ warmStart, entries, data, forget }) {
  const json = { ...request(entries.value), ...(warmStart && { warm_start: warmStart }) };
  data.keep();
  const reply = await send("v1/jobs", {
    method: "POST",
    json,
    headers: { "Idempotency-Key": entries.value.attempt },
  });
  const job = await reply.json();
  forget();
  go(jobHref(job.id));
}

function Budget({ entries: { seconds, config }, edit, error }) {
  const own = hasBudget(config);
  const hint = own && (seconds ? "This replaces the config's seconds." : "Blank: the config's budget.");
  return html`<${SecondsField}
      value=${seconds} placeholder=${own ? "" : DEFAULT_SECONDS} hint=${hint} error=${error}
      onInput=${({ target }) => edit({ seconds: target.value })}
    />
    <${Toggle}
      label="Usual budgets" options=${BUDGETS} value=${seconds || (!own && DEFAULT_SECONDS)}
      onChange=${(seconds) => edit({ seconds })}
    />`;
}

function Config({ config, edit, error }) {
  const load = async ({ target }) => target.files[0] && edit({ config: await target.files[0].text() });
  return html`<${Details} summary="Full config (optional)" reveal=${error ?? Boolean(config)}>
    <div class="stack">
      <${Field}
        tag="textarea" label="JSON settings, or a TFNE .cfg, backup or genotype" rows="9" spellcheck=${false}
        placeholder=${EXAMPLE} value=${config} onInput=${({ target }) => edit({ config: target.value })} error=${error}
        hint="Whatever is left out gets a default that suits the data. The fields above take precedence."
      />
      <${Field} label="Or load it from a file" type="file" accept=".json,.cfg" onChange=${load} />
    </div>
  <//>`;
}

export function SearchForm({ draft }) {
  const [entries, data] = [draft.entries.use(), draft.data.state.use()];
  const { submit, busy, error } = useAction(() => start(draft));
  const errors = fieldErrors(error, (field) => FIELDS.get(field), entries.config.trim() ? "config" : "form");
  return html`<${Card} title="2. Search">
    <form class="stack" onSubmit=${submit}>
      <${Field}
        label="Name" value=${entries.name} placeholder=${data.dataset?.name ?? "The file's name"} error=${errors.get("name")}
        onInput=${({ target }) => draft.edit({ name: target.value })}
      />
      <${Budget} entries=${entries} edit=${draft.edit} error=${errors.get("seconds")} />
      <${Config} config=${entries.config} edit=${draft.edit} error=${errors.get("config")} />
      <${Failure} error=${errors.get("form")} />
      ${error?.passing && html`<p class="muted">It is safe to try again: the same form starts one job.</p>`}
      <button class="primary" disabled=${!isReady(data)} aria-busy=${busy}>Start the job</button>
    </form>
  <//>`;
}
