// A page of jobs that keeps itself up to date.
import { get } from "../lib/api.js";
import { count, duration, isOpen, metricName, moment, percent, score, words } from "../lib/format.js";
import { useLoad, useTicks } from "../lib/loading.js";
import { jobHref } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Progress, Status, detailed } from "./basics.js";
import { PAGE_SIZE, PagedTable } from "./lists.js";

function progress(job) {
  const { fraction, seconds, seconds_left: left, evaluated } = job.progress;
  if (!isOpen(job)) return detailed(duration(seconds), count(evaluated, "candidate"));
  const note = job.waiting
    ? "Waiting"
    : `${percent(fraction)}${left == null ? "" : `, ${duration(left)} left`}`;
  return detailed(html`<${Progress} job=${job} />`, note);
}

const name = (job) => html`<a href=${jobHref(job.id)}>${job.name}</a>
  <div class="muted wide-only">${words(job.config.strategy)} search</div>
  <div class="narrow-only"><${Status} status=${job.status} />${isOpen(job) && progress(job)}</div>`;

const COLUMNS = [
  { title: "Job", class: "name", cell: name },
  { title: "Status", class: "wide-only", cell: (job) => html`<${Status} status=${job.status} />` },
  {
    title: "Best",
    class: "number wraps",
    cell: (job) => detailed(score(job.best?.fitness), metricName(job.config.metric)),
  },
  { title: "Test", class: "number wide-only", cell: (job) => score(job.result?.test) },
  { title: "Progress", class: "wide-only", cell: progress },
  { title: "Created", class: "wide-only", cell: (job) => moment(job.created_at) },
];

/** `first` is a column to put before the others. The children show when there is no job. */
export function JobList({ filters, cursor, first, children }) {
  const wanted = { ...filters, cursor, limit: PAGE_SIZE };
  const page = useLoad((signal) => get("v1/jobs", wanted, signal), [wanted], useTicks(2000));
  return html`<${PagedTable} label="Jobs" page=${page} cursor=${cursor} columns=${() => [first, ...COLUMNS]}>${children}<//>`;
}
