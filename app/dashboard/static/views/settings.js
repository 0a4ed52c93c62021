import { html } from "../lib/ui.js";
import { Card } from "../parts/basics.js";
import { Code } from "../parts/code.js";

export function Settings({ job }) {
  const request = { dataset: job.dataset, name: job.name, budget: job.budget, ...job.config };
  return html`${
    job.notes.length > 0 &&
    html`<${Card} title="Notes"><ul class="notes">${job.notes.map((note) => html`<li>${note}</li>`)}</ul><//>`
  }
    <${Card} title="Settings" note="Of job ${job.id}, with every default filled in. This is also a valid body for POST /v1/jobs.">
      <${Code} label="Settings as JSON" code=${JSON.stringify(request, null, 2)} />
    <//>`;
}
