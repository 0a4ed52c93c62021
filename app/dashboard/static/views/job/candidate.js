import { get, post, session } from "../../lib/api.js";
import { compact, count, isExternal, metricName, score, shape, whole } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { go, jobHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Empty, Notice, Status, Subheading, Table, loaded } from "../../parts/basics.js";
import { Confirm } from "../../parts/forms.js";
import { Network } from "../../parts/network.js";
import { SecondsField, readSeconds } from "../../parts/seconds.js";
import { Ancestry } from "./ancestry.js";
import { DownloadGenome } from "./external.js";
import { Genes } from "./genes.js";
import { LearningCurve } from "./learning-curve.js";
import { Marks, whyItFailed } from "./links.js";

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
const unitOf = (modules) =>
  Object.values(modules)
    .map(({ type }) => UNITS.get(type))
    .find(Boolean);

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

function TrainInFull({ path }) {
  const train = async (form) =>
    go(jobHref((await post(`${path}/train`, readSeconds(form.get("seconds")))).id));
  return html`<${Confirm} label="Train in full" title="Train this candidate in full?" action=${train}>
    <p>This starts a job of its own, which delivers this network as a model.</p>
    <${SecondsField} placeholder="60" hint="The most that the training may take." />
  <//>`;
}

function action(job, { id, status, network }, path) {
  if (isExternal(job)) return network && html`<${DownloadGenome} job=${job} candidateId=${id} />`;
  return status === "succeeded" && !session.value.read_only && html`<${TrainInFull} path=${path} />`;
}

function facts(job, { fitness, parameters, flops, generation }) {
  return [
    html`<a href=${jobHref(job.id, "candidates", { generation })}>Generation ${generation}</a>`,
    fitness != null && `${metricName(job.config.metric)} ${score(fitness)}`,
    parameters != null && count(parameters, "parameter"),
    flops != null && `${compact(flops)} FLOPs`,
  ];
}

export function Candidate({ job, number, version }) {
  const path = `v1/jobs/${job.id}/candidates/${job.id}-c${number}`;
  const found = useLoad((signal) => get(path, {}, signal), [path], version);
  return loaded(found, (candidate) => {
    const { status, failure, evaluations, network, genome } = candidate;
    const unit = unitOf(genome.modules);
    const beside = html`<${Status} status=${status} /><${Marks} job=${job} number=${number} />`;
    return html`<${Subheading} title="Candidate ${number}" beside=${beside} about=${facts(job, candidate)}>
        ${action(job, candidate, path)}
      <//>
      ${failure && html`<${Notice} kind="error">${whyItFailed(candidate)}<//>`}
      <div class=${isExternal(job) ? "stack" : "columns"}>
        ${!isExternal(job) && html`<${LearningCurve} evaluations=${evaluations} metric=${job.config.metric} unit=${unit} />`}
        <${Anatomy} network=${network} />
      </div>
      <${Genes} jobId=${job.id} candidate=${candidate} isWholeModel=${Boolean(unit)} />
      <${Ancestry} jobId=${job.id} path=${path} />`;
  });
}
