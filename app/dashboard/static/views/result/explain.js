// What a model relies on, and whether its probabilities come true.
import { count, fixed, metricName, percent, score, text } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Bars } from "../../parts/bars.js";
import { Card, Empty, Failure, Loading, Notice, Pairs } from "../../parts/basics.js";
import { DASHED, Plot, line } from "../../parts/chart.js";
import { prose } from "../../parts/prose.js";
import { Effects } from "./effects.js";
import { ofAModel, useExplanation } from "./models.js";

const MOST_COLUMNS = 12;
const MEASURES = { r2: "R²", brier_skill: "Brier skill (1 is perfect, 0 a constant guess)" };
const SHARES = { min: 0, max: 1, format: percent };

function Gain({ result: { metric, test, baseline }, linear }) {
  const scores = [
    ["This model", test],
    ["A plain linear model", linear],
    ["The same answer for every row", baseline],
  ].filter(([, value]) => value != null);
  return html`<${Card} title="What the search bought" note="${metricName(metric)} on the test rows">
    <${Pairs} abreast items=${scores.map(([name, value]) => [name, score(value)])} />
  <//>`;
}

function Importance({ importance, importance_metric: metric }) {
  const item = ({ column, importance: value, deviation }) => ({
    name: column,
    value,
    shown: html`${fixed(value)} <span class="muted">± ${fixed(deviation)}</span>`,
  });
  const note = `How far ${MEASURES[metric] ?? metric} falls when a column is shuffled among the test rows, with the standard error.`;
  return html`<${Card} title="Importance" note=${note}>
    <${Bars} label="Columns by importance" items=${importance.map(item)} most=${MOST_COLUMNS} />
  <//>`;
}

function Calibration({ bins, classes }) {
  const points = bins.map(({ predicted, observed, rows }) => ({ x: predicted, y: observed, rows }));
  const perfect = [0, 1].map((x) => ({ x, y: x }));
  const build = () => ({
    datasets: [
      line("This model", points, "series-0", { pointRadius: 4, clip: false }),
      line("Perfect", perfect, "series-1", DASHED),
    ],
    x: { title: "Predicted probability", ...SHARES },
    y: { title: "Came true", ...SHARES },
    describe: ({ x, y, rows }) =>
      rows && `${count(rows, "row")}: predicted ${percent(x)}, came true ${percent(y)}`,
  });
  const label = classes?.length === 2 ? `“${text(classes[1].label)}”` : "the predicted label";
  return html`<${Card} title="Calibration" note="Test rows, grouped by the probability of ${label}.">
    <${Plot} label="Calibration in ${count(bins.length, "group")}" build=${build} inputs=${[bins]} />
  <//>`;
}

/** The result's own importance shows while the rest is computed. */
function Explanation({ job, model }) {
  const { data, error } = useExplanation(job, model);
  const { effects, calibration, notes = [] } = data ?? {};
  const measured = data?.importance ? data : model.result;
  return html`<${Failure} error=${error} />
    ${notes.length > 0 && html`<${Notice}>${notes.map((note) => html`<p>${prose(note)}</p>`)}<//>`}
    <${Gain} result=${model.result} linear=${(data ?? model.result).baselines?.linear} />
    <div class="columns fitted">
      ${measured.importance && html`<${Importance} ...${measured} />`}
      ${calibration && html`<${Calibration} bins=${calibration} classes=${model.result.classes} />`}
    </div>
    ${effects?.length > 0 && html`<${Effects} effects=${effects} result=${model.result} />`}
    ${!data && !error && html`<section class="card"><${Loading} what="Explaining the model" /></section>`}
    ${data && !measured.importance && !calibration && html`<section class="card"><${Empty} title="There are no columns to explain" /></section>`}`;
}

export const Explain = ofAModel(Explanation);
