// What all of a job's views share: its heading, its actions, its figures and its tabs.
import { post, remove, session } from "../lib/api.js";
import { count, duration, isOpen, metricName, moment, score, whole, words } from "../lib/format.js";
import { useLiveJob } from "../lib/live.js";
import { withoutReads } from "../lib/loading.js";
import { href, replace } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Empty, Heading, Loading, Notice, Progress, Stats, Status } from "../parts/basics.js";
import { Confirm, Field } from "../parts/forms.js";
import { Candidate } from "./candidate.js";
import { Candidates } from "./candidates.js";
import { Overview } from "./overview.js";
import { Pareto } from "./pareto.js";
import { Result } from "./result.js";
import { Settings } from "./settings.js";
import { Species } from "./species.js";

const TABS = {
  overview: Overview,
  species: Species,
  pareto: Pareto,
  candidates: Candidates,
  result: Result,
  settings: Settings,
};
const STAGES = { download: "Downloading weights", final: "Training the winner", delivery: "Storing the model" };
const STOP_REASONS = {
  seconds: "Used its time",
  generations: "Ran its generations",
  candidates: "Tried its candidates",
  target_fitness: "Reached its target",
  all_failed: "No candidate trained",
  cancelled: "Cancelled",
};

function Actions({ job, reconnect }) {
  const path = `v1/jobs/${job.id}`;
  const resume = async (form) => {
    const seconds = form.get("seconds");
    await post(`${path}/resume`, seconds ? { budget: { seconds: Number(seconds) } } : {});
    reconnect();
  };
  const erase = () => withoutReads(() => remove(path).then(() => replace("#/")));
  const hint =
    job.status === "cancelled" ? "Blank: finish the last budget." : "Blank: the last budget again.";
  if (isOpen(job)) {
    return html`<${Confirm} key="cancel" label="Cancel job" title="Cancel this job?" action=${() => post(`${path}/cancel`)}>
      <p>The search stops, and keeps its best model so far. You can resume it later.</p>
    <//>`;
  }
  return html`<${Confirm} key="resume" label="Resume" title="Resume this job" action=${resume}>
      <${Field} label="Time budget in seconds" name="seconds" type="number" min="1" hint=${hint} />
    <//>
    <${Confirm} key="delete" label="Delete" title="Delete this job?" kind="danger" action=${erase}>
      <p>Its history and its models are removed for good.</p>
    <//>`;
}

function testNote(job) {
  if (!job.result) return "Scored once, at the end";
  if (isOpen(job)) return "Of the model from before resuming";
  const { baseline, split, test_new_groups: onNew } = job.result;
  return `Baseline ${score(baseline)}${onNew == null ? "" : `; ${score(onNew)} on new values of ${split.entity}`}`;
}

function figures(job) {
  const { progress, best, result } = job;
  const metric = metricName(job.config.metric);
  const left = progress.seconds_left == null ? "Waiting to start" : `${duration(progress.seconds_left)} left`;
  return [
    [
      "Best on validation",
      score(best?.fitness),
      best ? `${metric}, ${count(best.parameters, "parameter")}` : metric,
    ],
    ["Test score", score(result?.test), testNote(job)],
    [
      "Candidates",
      whole(progress.evaluated),
      `${count(progress.generation, "generation")}${progress.failed ? `, ${whole(progress.failed)} failed` : ""}`,
    ],
    [
      "Time",
      duration(progress.seconds),
      isOpen(job) ? html`${left}<${Progress} job=${job} />` : STOP_REASONS[job.stop_reason],
    ],
  ];
}

function Notices({ job }) {
  const { evaluated, failed } = job.progress;
  const why =
    failed > 0 &&
    html` <a href=${href(`/jobs/${job.id}/candidates`, { status: "failed" })}>See why each failed</a>`;
  if (job.error) return html`<${Notice} kind="error">${job.error}${why}<//>`;
  if (job.progress.download) return html`<${Notice}>Downloading ${job.progress.download}. The budget starts after it.<//>`;
  if (job.waiting) return html`<${Notice} kind="warning">${job.waiting}<//>`;
  return (
    failed > 0 &&
    failed === evaluated &&
    html`<${Notice} kind="warning">Every candidate so far has failed.${why}<//>`
  );
}

export function Job({ id, tab = "overview", number, query }) {
  const { job, generations, version, error, reconnect } = useLiveJob(id);
  if (error || !Object.hasOwn(TABS, tab)) {
    return html`<${Heading} title="Not found" />
      <${Empty} title=${error?.message ?? "There is no such page"}><a href="#/">See all jobs</a><//>`;
  }
  if (!job) return html`<${Loading} />`;
  const View = number ? Candidate : TABS[tab];
  const about = [
    STAGES[job.stage],
    `${words(job.config.strategy)} search`,
    `Created ${moment(job.created_at)}`,
  ];
  const link = (name) =>
    html`<a href=${href(`/jobs/${id}/${name}`)} aria-current=${name === tab && "page"}>${words(name)}</a>`;

  return html`<${Heading} title=${job.name} above=${about.filter(Boolean).join(" · ")} beside=${html`<${Status} status=${job.status} />`}>
      ${!session.value.read_only && html`<${Actions} job=${job} reconnect=${reconnect} />`}
    <//>
    <${Notices} job=${job} />
    ${job.notes.length > 0 && html`<${Notice} kind="warning">${job.notes.join("\n")}<//>`}
    <${Stats} items=${figures(job)} />
    <nav class="tabs" aria-label="Views of the job">${Object.keys(TABS).map(link)}</nav>
    <${View} key=${number} ...${{ job, generations, version, number, query }} />`;
}
