// How the mean prediction follows each leading column.
import { brief, cut, percent, text } from "../../lib/format.js";
import { inOrder } from "../../lib/series.js";
import { seriesColour } from "../../lib/theme.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/basics.js";
import { Plot, line, lineStyle } from "../../parts/chart.js";

const LONGEST_NAME = 22;
const MOST_IN_A_LOW_CHART = 10;

const named = (value) => cut(text(value), LONGEST_NAME);
const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");
const ticksAt = (places) => ({
  afterBuildTicks: (axis) => (axis.ticks = places.map((value) => ({ value }))),
});

const endsAndMiddle = (format) => (places) => ({
  format,
  bounds: "data",
  ticks: { align: "inner" },
  ...ticksAt([places[0], (places[0] + places.at(-1)) / 2, places.at(-1)]),
});

/** For each type of column that has a scale: where a value lies on it, and the axis for such places. */
const SCALES = {
  number: { place: Number, axis: () => ({ ticks: { maxTicksLimit: 7 } }) },
  date: {
    place: (date) => Date.parse(date.length > 10 ? date.replace(/Z?$/, "Z") : date),
    axis: endsAndMiddle((time) => new Date(time).toISOString().slice(0, 10)),
  },
  time: {
    place: (time) => time.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0),
    axis: endsAndMiddle((seconds) =>
      [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(twoDigits).join(":"),
    ),
  },
};

/** Values without a scale are listed downwards, so that their names fit. */
function scaleOf({ type, values }) {
  if (Object.hasOwn(SCALES, type)) {
    const places = values.map((value) => SCALES[type].place(value));
    return { places, axis: SCALES[type].axis(places) };
  }
  const places = [...values.keys()];
  const range = { min: -0.5, max: values.length - 0.5, reverse: true };
  const axis = {
    ...range,
    ...ticksAt(places),
    format: (at) => named(values[at]),
    ticks: { autoSkip: false },
  };
  return { places, axis, downwards: true };
}

function Effect({ effect, outcome }) {
  const { column, values, curves } = effect;
  const { places, axis, downwards } = scaleOf(effect);
  const oriented = (ofValue, ofMean) => (downwards ? { x: ofMean, y: ofValue } : { x: ofValue, y: ofMean });
  const point = (mean, at) => ({ ...oriented(places[at], mean), mean, at });
  const style = { showLine: !downwards, pointRadius: downwards ? 5 : 2, clip: false };
  const build = () => ({
    datasets: curves.map(({ label, means }, at) =>
      line(named(label), inOrder(means.map(point)), seriesColour(at), { ...lineStyle(at), ...style }),
    ),
    legend: curves.length > 1,
    ...oriented(axis, outcome),
    describe: ({ mean, at }, label) => `${label}: ${(outcome.format ?? brief)(mean)} at ${text(values[at])}`,
  });
  return html`<div>
    <h3>${column}</h3>
    <${Plot} label="Effect of ${column}" build=${build} inputs=${[effect]} tall=${downwards && values.length > MOST_IN_A_LOW_CHART} />
  </div>`;
}

/** The axis of what is predicted. All charts have the same, so that a small effect looks small. */
function outcomeOf({ targets, test_metrics: metrics }, effects) {
  const curves = effects.flatMap((effect) => effect.curves);
  const means = curves.flatMap((curve) => curve.means);
  const range = {
    suggestedMin: Math.min(...means),
    suggestedMax: Math.max(...means),
    ticks: { maxTicksLimit: 6 },
  };
  const only = curves.length === effects.length && named(curves[0].label);
  if (targets || !("accuracy" in metrics))
    return { ...range, title: only ? `Mean ${only}` : "Mean prediction" };
  return { ...range, title: only ? `Probability of “${only}”` : "Probability", format: percent };
}

export function Effects({ effects, result }) {
  const outcome = outcomeOf(result, effects);
  return html`<${Card}
    title="Effects" note="The mean prediction when test rows are all given one value of a column. It shows what the model does, not what causes what."
  >
    <div class="tiles charts">${effects.map((effect) => html`<${Effect} effect=${effect} outcome=${outcome} />`)}</div>
  <//>`;
}
