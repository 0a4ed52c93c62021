// A few wild scores would flatten all the others, so the fitness axis stops short of them unless asked.
import { count, fitnessName, score } from "../lib/format.js";
import { setQuery } from "../lib/router.js";
import { html } from "../lib/ui.js";

const FEWEST_TO_JUDGE = 8;

/** `scores` are sorted, worst first. */
function fence(scores) {
  const decile = scores[Math.ceil(scores.length / 10)];
  const spread = scores.at(-1) - decile;
  return scores.length >= FEWEST_TO_JUDGE && spread > 0 ? decile - 2 * spread : -Infinity;
}

/** The axis, and a note on what it leaves out. It always reaches the fitness `including`. */
export function fitnessAxis({ metric, direction, fitness }, { outliers }, including) {
  const y = { title: fitnessName(metric) };
  const scores = Float64Array.from(fitness, (value) => value * direction).sort();
  const limit = Math.min(fence(scores), including == null ? Infinity : including * direction);
  const beyond = scores.findIndex((value) => value >= limit);
  if (beyond <= 0) return { y };
  const toggle = html`<button class="link" onClick=${() => setQuery({ outliers: outliers ? null : "shown" })}>
    ${outliers ? "Hide outliers" : "Show all"}
  </button>`;
  if (outliers) return { y, note: toggle };
  const end = scores[beyond] - (scores.at(-1) - scores[beyond]) / 20;
  return {
    y: { ...y, [direction > 0 ? "min" : "max"]: end * direction },
    note: html`${count(beyond, "outlier")} off the chart, the worst at ${score(scores[0] * direction)}. ${toggle}`,
  };
}
