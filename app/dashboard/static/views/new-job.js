import { invalid, post } from "../lib/api.js";
import { duration } from "../lib/format.js";
import { useAction } from "../lib/loading.js";
import { go, href } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Card, Failure, Heading, Toggle } from "../parts/basics.js";
import { Details, Field, fieldErrors } from "../parts/forms.js";
import { Data, useData } from "./upload.js";

const BUDGETS = [30, 120, 600, 3600];
const FIELDS = new Map([
  ["name", "name"],
  ["dataset", "dataset"],
  ["budget.seconds", "seconds"],
  ["config", "config"],
]);
const EXAMPLE = '{"seed": 1, "metric": "balanced_accuracy", "minimize": "parameters"}';

function settings(config) {
  if (!config.trim()) return {};
  if (!config.trim().startsWith("{")) return { tfne_config: config };
  try {
    return JSON.parse(config);
  } catch (error) {
    throw invalid("config", `This is not JSON: ${error.message}`);
  }
}

function request(dataset, name, seconds, config) {
  const given = settings(config);
  const budget = { ...given.budget, ...(seconds && { seconds: Number(seconds) }) };
  return {
    ...given,
    ...(name && { name }),
    ...(Object.keys(budget).length && { budget }),
    dataset: dataset.id,
  };
}

export function NewJob() {
  const data = useData();
  const [seconds, setSeconds] = useState("120");
  const [config, setConfig] = useState("");
  const { submit, busy, error } = useAction(async (form) => {
    const job = await post("v1/jobs", request(data.dataset, form.get("name").trim(), seconds, config));
    go(href(`/jobs/${job.id}`));
  });
  const errors = fieldErrors(error, (field) => FIELDS.get(field), config.trim() ? "config" : "form");
  const loadConfig = async ({ target }) => target.files[0] && setConfig(await target.files[0].text());

  return html`<${Heading} title="New job" />
    <div class="columns">
      <${Data} data=${data} error=${errors.get("dataset")} />
      <${Card} title="2. Search">
        <form class="stack" onSubmit=${submit} noValidate>
          <${Field} label="Name" name="name" placeholder=${data.dataset?.name ?? "The file's name"} error=${errors.get("name")} />
          <${Field}
            label="Time budget in seconds" type="number" min="1" value=${seconds} error=${errors.get("seconds")}
            hint=${!seconds && "Blank: the config's budget, or else 2 minutes."} onInput=${({ target }) => setSeconds(target.value)}
          />
          <${Toggle} label="Usual budgets" options=${BUDGETS.map((each) => [String(each), duration(each)])} value=${seconds} onChange=${setSeconds} />
          <${Details} summary="Full config (optional)" reveal=${errors.has("config")}>
            <div class="stack">
              <${Field}
                tag="textarea" label="JSON settings, or a TFNE .cfg" rows="9" spellcheck=${false} placeholder=${EXAMPLE}
                value=${config} onInput=${({ target }) => setConfig(target.value)} error=${errors.get("config")}
                hint="Whatever is left out gets a default that suits the data. The fields above take precedence."
              />
              <${Field} label="Or load it from a file" type="file" accept=".json,.cfg" onChange=${loadConfig} />
            </div>
          <//>
          <${Failure} error=${errors.get("form")} />
          <button class="primary" disabled=${!data.ready} aria-busy=${busy}>Start the job</button>
        </form>
      <//>
    </div>`;
}
