// The reply to one prediction.
import { brief, percent, signed, text } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Bars } from "../../parts/bars.js";
import { Notice } from "../../parts/basics.js";

const MOST_LABELS = 5;
const MOST_CONTRIBUTIONS = 6;
const MOST_NODES = 200;

function Probabilities({ prediction, probabilities, labels, threshold }) {
  const items = labels.map((label, at) => ({
    name: text(label),
    value: probabilities[at],
    shown: percent(probabilities[at]),
  }));
  items.sort((a, b) => b.value - a.value);
  const why = threshold == null ? "The job's metric" : `Your threshold, ${brief(threshold)},`;
  return html`<${Bars} label="Probabilities" items=${items} most=${MOST_LABELS} scale=${1} />
    ${items[0].name !== text(prediction) && html`<p class="muted">${why} favours this label over the likeliest one.</p>`}`;
}

function Contributions({ contributions, base, labels }) {
  const change = (effect) => (labels ? `${signed(100 * effect)} points` : signed(effect));
  const item = ({ column, value, effect }) => ({
    name: html`${column} <span class="muted">${value == null ? "missing" : text(value).slice(0, 60)}</span>`,
    value: effect,
    shown: change(effect),
  });
  return html`<h3>What moved it${base != null && `, from a typical row's ${(labels ? percent : brief)(base)}`}</h3>
    <${Bars} label="Columns that moved the prediction" items=${contributions.map(item)} most=${MOST_CONTRIBUTIONS} />`;
}

function Answer({ title, ...own }) {
  const { prediction, labels, interval, contributions } = own;
  return html`<div class="answer" role="status">
    <p><span class="muted">${title}</span> <strong>${labels ? text(prediction) : brief(prediction)}</strong></p>
    ${interval && html`<p>90% interval: ${interval.map(brief).join(" to ")}</p>`}
    ${labels && html`<${Probabilities} ...${own} />`}
    ${contributions && html`<${Contributions} ...${own} />`}
  </div>`;
}

function NodeAnswers({ predictions, labels }) {
  const shown = predictions.slice(0, MOST_NODES).map(labels ? text : brief);
  return html`<p class="answer" role="status">
    <span class="muted">For each node, in order</span> ${shown.join("; ")}${predictions.length > MOST_NODES && "; …"}
  </p>`;
}

export function Warning({ column, count, examples, message }) {
  const values =
    examples.length > 0 && ` (${examples.map(text).join(", ")}${count > examples.length ? ", …" : ""})`;
  return html`<${Notice} kind="warning"><strong>${column}</strong>${values}: ${message}<//>`;
}

/** What the reply says of the first input. With several targets, `pick` takes one's share of each part. */
const first = (reply, pick = (part) => part) => ({
  prediction: pick(reply.predictions[0]),
  probabilities: pick(reply.probabilities?.[0]),
  labels: pick(reply.labels),
  interval: pick(reply.intervals?.[0]),
  contributions: pick(reply.contributions?.[0]),
  base: pick(reply.base_values?.[0]),
});

export function Reply({ reply, targets, threshold }) {
  function answers() {
    if (reply.predictions.length > 1) return html`<${NodeAnswers} ...${reply} />`;
    if (!targets) return html`<${Answer} title="Prediction" threshold=${threshold} ...${first(reply)} />`;
    const share = (target) => (part) => (part && Object.hasOwn(part, target) ? part[target] : null);
    return targets.map(({ target }) => html`<${Answer} title=${target} ...${first(reply, share(target))} />`);
  }
  return [reply.warnings.map((warning) => html`<${Warning} ...${warning} />`), answers()];
}
