import { brief, count, duration, metricName, words } from "../../lib/format.js";
import { html, useState } from "../../lib/ui.js";
import { Card, Empty, Toggle } from "../../parts/basics.js";
import { DASHED, Plot, line } from "../../parts/chart.js";
import { Field } from "../../parts/forms.js";

/** `unit` is what a whole model's fitting is counted in. */
export function LearningCurve({ evaluations, metric, unit }) {
  const trainings = evaluations.filter(({ curve }) => curve.length);
  const [chosen, setChosen] = useState(null);
  const [shown, setShown] = useState("loss");
  if (!trainings.length)
    return html`<${Card} title="Learning curve"><${Empty} title="No training has ended" /><//>`;
  const at =
    chosen ??
    Math.max(
      0,
      trainings.findLastIndex(({ stage }) => stage !== "final"),
    );
  const { curve, stage } = trainings[at];
  const of = (name) => curve.map((point) => ({ x: point.epoch, y: point[name] }));
  const validation = (name) => line("Validation", of(name), "series-1", { ...DASHED, pointRadius: 4 });
  const training = line("Training", of("loss"), "series-0", { pointRadius: 3 });
  const build = () => ({
    datasets:
      shown === "loss"
        ? [...(unit && unit !== "Epoch" ? [] : [training]), validation("validation_loss")]
        : [validation("fitness")],
    x: { title: unit ?? "Epoch", min: 0, grace: "5%" },
    y: { title: shown === "loss" ? "Loss" : metricName(metric) },
  });
  const options = trainings.map((each, at) => [
    at,
    `${words(each.stage)}: ${brief(Number(each.epochs.toFixed(1)))} ${(unit ?? "epoch").toLowerCase()}s in ${duration(each.seconds)}`,
  ]);
  const toggle = html`<${Toggle} label="Curve" options=${[
    ["loss", "Loss"],
    ["fitness", metricName(metric)],
  ]} value=${shown} onChange=${setShown} />`;
  const hint =
    stage === "final"
      ? "A final training may include the validation rows, which flatters this curve."
      : "With cross-validation, this is the curve of the first fold.";
  return html`<${Card} title="Learning curve" tools=${toggle}>
    <${Plot} label="Learning curve of ${count(curve.length, "point")}" build=${build} inputs=${[curve, shown]} />
    <${Field} label="Training" options=${options} value=${at} hint=${hint} onChange=${({ target }) => setChosen(Number(target.value))} />
  <//>`;
}
