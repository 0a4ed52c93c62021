// Where a job stands: its figures, and what holds it up.
import { count, duration, isExternal, isOpen, metricName, numberOf, score, whole } from "../../lib/format.js";
import { jobHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Notice, Progress, Stats } from "../../parts/basics.js";
import { prose } from "../../parts/prose.js";

const STOP_REASONS = {
  seconds: "Used its time",
  generations: "Ran its generations",
  candidates: "Tried its candidates",
  target_fitness: "Reached its target",
  all_failed: "No candidate trained",
  cancelled: "Cancelled",
};

function testNote(job) {
  if (!job.result) return "Scored once, at the end";
  if (isOpen(job)) return "Of the model from before resuming";
  const { baseline, baselines, split, test_new_groups: onNew } = job.result;
  const beside =
    baselines?.linear == null ? `Baseline ${score(baseline)}` : `Linear baseline ${score(baselines.linear)}`;
  return `${beside}${onNew == null ? "" : `; ${score(onNew)} on new values of ${split.entity}`}`;
}

function timeLeft({ status, progress: { seconds_left: left } }) {
  if (status === "queued") return "Waiting to start";
  return left == null ? "Under way" : `${duration(left)} left`;
}

function scores(job) {
  const { best, result } = job;
  if (isExternal(job)) {
    return [
      ["Best fitness", score(best?.fitness), "As its caller told it"],
      ["Its parameters", whole(best?.parameters), best && `Candidate ${numberOf(best.id)}`],
    ];
  }
  const about = [metricName(job.config.metric), best && count(best.parameters, "parameter")];
  return [
    ["Best on validation", score(best?.fitness), about.filter(Boolean).join(", ")],
    ["Test score", score(result?.test), testNote(job)],
  ];
}

function figures(job) {
  const { progress } = job;
  return [
    ...scores(job),
    [
      "Candidates",
      whole(progress.evaluated),
      `${count(progress.generation, "generation")}${progress.failed ? `, ${whole(progress.failed)} failed` : ""}`,
    ],
    [
      "Time",
      duration(progress.seconds),
      isOpen(job) ? html`${timeLeft(job)}<${Progress} job=${job} />` : STOP_REASONS[job.stop_reason],
    ],
  ];
}

function Trouble({ job }) {
  const { evaluated, failed } = job.progress;
  const why =
    failed > 0 &&
    html` <a href=${jobHref(job.id, "candidates", { status: "failed" })}>See why each failed</a>`;
  const join = isExternal(job) && html` <a href=${jobHref(job.id, "callers")}>How to join</a>`;
  if (job.error) return html`<${Notice} kind="error">${prose(job.error)}${why}<//>`;
  if (job.progress.download)
    return html`<${Notice}>Downloading ${job.progress.download}. The budget starts after it.<//>`;
  if (job.waiting) return html`<${Notice} kind="warning">${prose(job.waiting)}${join}<//>`;
  return (
    failed > 0 &&
    failed === evaluated &&
    html`<${Notice} kind="warning">Every candidate so far has failed.${why}<//>`
  );
}

export const Standing = ({ job }) => html`<${Trouble} job=${job} />
  ${job.notes.length > 0 && html`<${Notice} kind="warning">${job.notes.map((note) => html`<p>${prose(note)}</p>`)}<//>`}
  <${Stats} items=${figures(job)} />`;
