// A delivered model's scores, and what they can be trusted for.
import { count, direction, metricName, numberOf, score } from "../../lib/format.js";
import { candidateHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Notice, Pairs, Table } from "../../parts/basics.js";
import { SplitReason } from "../../parts/data-report.js";

const ADVICE = "Check that the target is the right one, and that the inputs say something about it.";

function doubt({ metric, test, test_interval: interval, baseline }) {
  const beats = (value) => (value - baseline) * direction(metric) > 0;
  if (!beats(test)) return `This is no better than guessing. ${ADVICE}`;
  if (interval && !interval.every(beats))
    return `This may be no better than guessing: the baseline is within the interval. ${ADVICE} More rows would narrow the interval.`;
}

function rows(result) {
  const entity = result.test_new_groups != null && result.split.entity;
  const tested = entity ? `on known values of ${entity}` : "on the test split";
  return [
    { name: `This model, ${tested}`, value: result.test, interval: result.test_interval, main: true },
    { name: `Its design, on new values of ${entity}`, value: result.test_new_groups, main: true },
    { name: "Baseline: a plain linear model", value: result.baselines?.linear },
    { name: "Baseline: the same answer for every row", value: result.baseline },
    {
      name: `${result.composition ? "This model" : "Its candidate"}, on validation`,
      value: result.validation,
    },
  ].filter(({ value }) => value != null);
}

export function TargetScores({ targets }) {
  const columns = [
    { title: "Target", class: "name", cell: ({ target }) => target },
    { title: "Metric", cell: ({ metric }) => metricName(metric) },
    { title: "Test score", class: "number", cell: ({ test }) => score(test) },
    { title: "Baseline", class: "number", cell: ({ baseline }) => score(baseline) },
  ];
  return html`<${Card} title="Each target">
    <${Table} label="Scores of each target" columns=${columns} rows=${targets} />
  <//>`;
}

export function Scores({ jobId, result }) {
  const stressed = (main, content) => (main ? html`<strong>${content}</strong>` : content);
  const range = (ends) => ends && html`<p class="muted">95% interval: ${ends.map(score).join(" to ")}</p>`;
  const columns = [
    {
      title: "Scored",
      class: "prose",
      cell: ({ name, main, interval }) => [stressed(main, name), range(interval)],
    },
    {
      title: metricName(result.metric),
      class: "number wraps",
      cell: ({ value, main }) => stressed(main, score(value)),
    },
  ];
  const others = Object.entries(result.test_metrics).filter(([name]) => name !== result.metric);
  const [number, warning] = [numberOf(result.candidate), doubt(result)];
  return html`<${Card}
    title="Scores" note=${count(result.test_rows, "test row")}
    tools=${html`<a href=${candidateHref(jobId, number)}>Open candidate ${number}</a>`}
  >
    ${warning && html`<${Notice} kind="warning">${warning}<//>`}
    <${Table} label="Test score and baseline" columns=${columns} rows=${rows(result)} />
    <${SplitReason} split=${result.split} />
    ${others.length > 0 && html`<h3>Other test metrics</h3>`}
    <${Pairs} items=${others.map(([name, value]) => [metricName(name), score(value)])} />
  <//>`;
}
