// Points and curves from a job's /series.
import { score } from "./format.js";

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

export const describeCandidate = (point) => point.number && `Candidate ${point.number}: ${score(point.y)}`;

/** The best candidate and the mean fitness of each generation. */
export function byGeneration(series) {
  const generations = [...Map.groupBy(inOrder(points(series, "generation")), ({ x }) => x)];
  const better = (a, b) => ((b.y - a.y) * series.direction > 0 ? b : a);
  return {
    best: generations.map(([, own]) => own.reduce(better)),
    mean: generations.map(([x, own]) => ({ x, y: own.reduce((sum, { y }) => sum + y, 0) / own.length })),
  };
}
