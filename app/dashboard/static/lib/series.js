// Points and curves from a job's /series.
import { count, metricName, score } from "./format.js";

const UNBOUNDED = ["r2", "rmse", "mae", "log_loss"];

export const points = (series, column) =>
  series.number.map((number, at) => ({ x: series[column][at], y: series.fitness[at], number }));

export const inOrder = (all) => all.toSorted((a, b) => a.x - b.x);

/** The points that beat all before them. `sorted` is in order of x. */
export function records(sorted, direction) {
  const kept = [];
  for (const point of sorted) {
    if (kept.length && (point.y - kept.at(-1).y) * direction <= 0) continue;
    if (kept.at(-1)?.x === point.x) kept.pop();
    kept.push(point);
  }
  return kept;
}

export function bestSoFar(sorted, direction) {
  const steps = records(sorted, direction);
  const end = sorted.at(-1)?.x;
  return steps.length && steps.at(-1).x < end ? [...steps, { ...steps.at(-1), x: end }] : steps;
}

export function meanSoFar(sorted) {
  let sum = 0;
  const every = Math.ceil(sorted.length / 300);
  const means = sorted.map(({ x, y }, at) => ({ x, y: (sum += y) / (at + 1) }));
  return means.filter((_, at) => (means.length - 1 - at) % every === 0);
}

/** The fitness axis. One wild score would flatten all the others, so the axis may stop short of it. */
export function fitnessAxis({ metric, direction, fitness }) {
  const y = { title: `${metricName(metric)} on validation` };
  if (!UNBOUNDED.includes(metric) || fitness.length < 8) return { y };
  const scores = Float64Array.from(fitness, (value) => value * direction).sort();
  const quartile = scores[Math.floor(scores.length / 4)];
  const fence = quartile - 3 * (scores.at(-1) - quartile);
  const beyond = scores.findIndex((value) => value >= fence);
  if (!beyond || fence === quartile) return { y };
  return {
    y: { ...y, [direction > 0 ? "min" : "max"]: fence * direction },
    note: `Off the chart: ${count(beyond, "candidate")}, the worst at ${score(scores[0] * direction)}.`,
  };
}

export const describeCandidate = (point) => point.number && `Candidate ${point.number}: ${score(point.y)}`;
