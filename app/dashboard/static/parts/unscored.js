import { isExternal, isOpen } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Empty, Loading } from "./basics.js";

/** In place of a chart, for a job none of whose candidates has a score. */
export function Unscored({ job }) {
  if (job.progress.failed)
    return html`<${Empty} title="All candidates failed">There is no score to draw.<//>`;
  if (!isOpen(job)) return html`<${Empty} title="No candidate was scored" />`;
  if (isExternal(job)) return html`<${Loading} what="Waiting for the first score from a caller" />`;
  return html`<${Loading} what=${job.status === "queued" ? "Waiting for a worker" : "Training the first candidates"} />`;
}
