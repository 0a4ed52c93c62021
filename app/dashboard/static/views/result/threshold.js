// Moving the probability above which the second of two labels is predicted.
import { brief, percent, text, whole } from "../../lib/format.js";
import { readNumber } from "../../lib/numbers.js";
import { setQuery } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Pairs, loaded } from "../../parts/basics.js";
import { useSlider } from "../../parts/slider.js";
import { useExplanation } from "./models.js";

/** The user's threshold, if the model has one of its own to replace. */
export const chosenThreshold = (result, query) =>
  result.threshold == null ? undefined : readNumber(query.threshold, { min: 0, max: 1 }).value;

function nearest(table, wanted) {
  const distances = table.map(({ threshold }) => Math.abs(threshold - wanted));
  return distances.indexOf(Math.min(...distances));
}

function Mover({ table, own, chosen }) {
  const release = (at) => setQuery({ threshold: at === nearest(table, own) ? null : table[at].threshold });
  const position = nearest(table, chosen ?? own);
  const [at, input] = useSlider(position, table.length - 1, release);
  const row = table[at];
  const shown = brief(at === position ? (chosen ?? own) : row.threshold);
  const figures = [
    ["Precision", percent(row.precision)],
    ["Recall", percent(row.recall)],
    ["True positives", whole(row.true_positives)],
    ["False negatives", whole(row.false_negatives)],
    ["False positives", whole(row.false_positives)],
    ["True negatives", whole(row.true_negatives)],
  ];
  return html`<div class="row slider">
      <label for="threshold">Threshold <strong>${shown}</strong></label>
      ${input({ id: "threshold", "aria-valuetext": shown })}
    </div>
    <${Pairs} items=${figures} abreast />`;
}

export function Threshold({ job, model, chosen }) {
  const explanation = useExplanation(job, model);
  const { threshold: own, confusion_matrix: confusion } = model.result;
  const figures =
    "The figures are of validation rows. The form and the code below follow your choice; the test scores do not.";
  const note = `“${text(confusion.labels[1])}” is predicted where its probability is above this. ${explanation.data?.thresholds ? figures : ""}`;
  const reset =
    chosen != null &&
    html`<button class="link" onClick=${() => setQuery({ threshold: null })}>Back to ${brief(own)}</button>`;
  return html`<${Card} title="Decision threshold" note=${note} tools=${reset}>
    ${loaded(explanation, ({ thresholds }) =>
      thresholds
        ? html`<${Mover} table=${thresholds} own=${own} chosen=${chosen} />`
        : html`<p>It is ${brief(chosen ?? own)}. This model was stored without the figures for others.</p>`,
    )}
  <//>`;
}
