import { html } from "../../lib/ui.js";
import { Card } from "../../parts/basics.js";
import { Code } from "../../parts/code.js";

export function Settings({ job }) {
  const request = { dataset: job.dataset, name: job.name, budget: job.budget, ...job.config };
  return html`<${Card} title="Settings" note="Of job ${job.id}, with every default filled in. This is also a valid body for POST /v1/jobs.">
    <${Code} label="Settings as JSON" code=${JSON.stringify(request, null, 2)} />
  <//>`;
}
