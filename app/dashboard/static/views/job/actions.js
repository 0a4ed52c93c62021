// Cancelling, resuming, retraining and deleting a job.
import { post, remove } from "../../lib/api.js";
import { isExternal, isOpen } from "../../lib/format.js";
import { withoutReads } from "../../lib/loading.js";
import { href, replace } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Confirm } from "../../parts/forms.js";
import { SecondsField, readSeconds } from "../../parts/seconds.js";

export function Actions({ job, reconnect }) {
  const path = `v1/jobs/${job.id}`;
  const resume = async (form) => {
    const budget = readSeconds(form.get("seconds"));
    await post(`${path}/resume`, budget.seconds ? { budget } : {});
    reconnect();
  };
  const erase = () => withoutReads(() => remove(path).then(() => replace("#/")));
  const hint =
    job.status === "cancelled" ? "Blank: finish the last budget." : "Blank: the last budget again.";
  if (isOpen(job)) {
    return html`<${Confirm} key="cancel" label="Cancel job" title="Cancel this job?" action=${() => post(`${path}/cancel`)}>
      <p>The search stops, and keeps its best ${isExternal(job) ? "genome" : "model"} so far. You can resume it later.</p>
    <//>`;
  }
  return html`${job.result && html`<a class="button" href=${href(`/retrain/${job.id}`)} title="Start from this job, on new data">Retrain</a>`}
    <${Confirm} key="resume" label="Resume" title="Resume this job" action=${resume}>
      <${SecondsField} hint=${hint} />
    <//>
    <${Confirm} key="delete" label="Delete" title="Delete this job?" kind="danger" action=${erase}>
      <p>Its history and ${isExternal(job) ? "genomes" : "models"} are removed for good.</p>
    <//>`;
}
