import { get, post, session } from "../lib/api.js";
import {
  brief,
  compact,
  count,
  duration,
  metricName,
  numberOf,
  score,
  shape,
  text,
  whole,
  words,
} from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { go, href } from "../lib/router.js";
import { seriesColour } from "../lib/theme.js";
import { html, useState } from "../lib/ui.js";
import { Card, Empty, Notice, Pairs, Status, Swatch, Table, Toggle, loaded } from "../parts/basics.js";
import { DASHED, Plot, line } from "../parts/chart.js";
import { Confirm, Field } from "../parts/forms.js";
import { Network } from "../parts/network.js";
import { Ancestry } from "./ancestry.js";

const LAYER_COLUMNS = [
  { title: "Node", cell: ({ node }) => `${node.id} ${node.type}` },
  { title: "Layer", cell: (layer) => layer.class_name },
  { title: "Output", class: "number", cell: (layer) => shape(layer.output_shape) },
  { title: "Parameters", class: "number", cell: (layer) => whole(layer.parameters) },
];

/** What a whole model's fitting is counted in. A network has epochs. */
const UNITS = new Map([
  ["Forest", "Round"],
  ["RandomKernels", "Step"],
  ["Backbone", "Step"],
  ["TunedBackbone", "Epoch"],
  ["Text", "Step"],
]);
const unitOf = (modules) => Object.values(modules).map(({ type }) => UNITS.get(type)).find(Boolean);

function Anatomy({ network }) {
  if (!network)
    return html`<${Card} title="Network"><${Empty} title="This network has not been built" /><//>`;
  const layers = network.nodes.flatMap((node) => node.layers.map((layer) => ({ ...layer, node })));
  return html`<${Card} title="Network">
    <${Network} network=${network} />
    <details>
      <summary>All ${count(layers.length, "layer")}</summary>
      <${Table} label="Layers" columns=${LAYER_COLUMNS} rows=${layers} />
    </details>
  <//>`;
}

function LearningCurve({ evaluations, metric, unit }) {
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

function Genes({ genome: { blueprint, modules } }) {
  const pairs = (genes) =>
    html`<${Pairs} items=${Object.entries(genes).map(([name, value]) => [name, text(value)])} />`;
  const { optimizer, hyperparameters } = blueprint;
  const training = html`<div>
    <h3>Training</h3>
    <p class="muted">Blueprint ${numberOf(blueprint.id)}, species ${blueprint.species}</p>
    ${pairs({ optimizer: optimizer.class_name, ...optimizer.config, ...hyperparameters })}
  </div>`;
  return html`<${Card} title="Genes">
    <div class="tiles">
      ${Object.entries(modules).map(
        ([species, module]) => html`<div>
          <h3><${Swatch} colour=${seriesColour(species)} />${module.type}</h3>
          <p class="muted">Module ${numberOf(module.id)}, species ${species}</p>
          ${pairs(module.params)}
        </div>`,
      )}
      ${!unitOf(modules) && training}
    </div>
  <//>`;
}

function TrainInFull({ path }) {
  const train = async () => go(href(`/jobs/${(await post(`${path}/train`)).id}`));
  return html`<${Confirm} label="Train in full" title="Train this candidate in full?" action=${train}>
    <p>This starts a job of its own, which delivers this network as a model.</p>
  <//>`;
}

export function Candidate({ job, number, version }) {
  const path = `v1/jobs/${job.id}/candidates/${job.id}-c${number}`;
  return loaded(
    useLoad((signal) => get(path, {}, signal), [path], version),
    (candidate) => {
      const { fitness, parameters, flops, generation, status, failure, error } = candidate;
      const facts = [
        `Generation ${generation}`,
        fitness != null && `${metricName(job.config.metric)} ${score(fitness)}`,
        parameters != null && count(parameters, "parameter"),
        flops != null && `${compact(flops)} FLOPs`,
      ];
      return html`<div class="heading">
        <div>
          <div class="row"><h2 class="large">Candidate ${number}</h2><${Status} status=${status} /></div>
          <p class="muted">${facts.filter(Boolean).join(" · ")}</p>
        </div>
        ${status === "succeeded" && !session.value.read_only && html`<div><${TrainInFull} path=${path} /></div>`}
      </div>
      ${failure && html`<${Notice} kind="error"><strong>${words(failure)}.</strong> ${error}<//>`}
      <div class="columns">
        <${LearningCurve}
          evaluations=${candidate.evaluations} metric=${job.config.metric} unit=${unitOf(candidate.genome.modules)}
        />
        <${Anatomy} network=${candidate.network} />
      </div>
      <${Genes} genome=${candidate.genome} />
      <${Ancestry} path=${path} genome=${candidate.genome} />`;
    },
  );
}
