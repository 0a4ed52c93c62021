// The views of a job whose callers score its networks.
import { get, save } from "../../lib/api.js";
import { count, duration, isOpen, numberOf, score, shape } from "../../lib/format.js";
import { curl, literal, shellWord } from "../../lib/quoting.js";
import { candidateHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Action, Card, Notice, Pairs } from "../../parts/basics.js";
import { Code, Snippets } from "../../parts/code.js";
import { Unscored } from "../../parts/unscored.js";

const fileName = (candidateId) => `${candidateId}.json`;

export function DownloadGenome({ job, candidateId }) {
  async function download() {
    const network = await get(`v1/jobs/${job.id}/candidates/${candidateId}/network`);
    save(fileName(candidateId), new Blob([JSON.stringify(network, null, 2)], { type: "application/json" }));
  }
  return html`<${Action} kind="primary" action=${download}>Download the genome<//>`;
}

const building = (candidateId) => `import json

import keras

with open("${fileName(candidateId)}") as file:
    best = json.load(file)
keras.utils.set_random_seed(best["seed"])
model = keras.saving.deserialize_keras_object(best["model"])  # Untrained.
optimizer = keras.saving.deserialize_keras_object(best["optimizer"])
model.summary()`;

export function BestGenome({ job }) {
  if (!job.best) return html`<section class="card"><${Unscored} job=${job} /></section>`;
  const { id, fitness, parameters } = job.best;
  const link = html`<a href=${candidateHref(job.id, numberOf(id))}>Open candidate ${numberOf(id)}</a>`;
  return html`<${Card}
    title=${isOpen(job) ? "Best genome so far" : "Best genome"} tools=${link}
    note="Fitness ${score(fitness)}, with ${count(parameters, "parameter")}"
  >
    <p>The callers train this job's networks, so it delivers no model. The file holds the genome, and its network and optimizer for Keras.</p>
    <div class="row"><${DownloadGenome} job=${job} candidateId=${id} /></div>
    <${Code} label="Code that builds the network" code=${building(id)} />
  <//>`;
}

const joining = ({ id }) => ({
  Python: `import neatwork


def score(model):
    """Train or try an untrained Keras model, and return its fitness."""
    return -model.count_params()


# The key comes from NEATWORK_API_KEY.
best = neatwork.Client(${literal(new URL(".", location.href).href)}).job("${id}").work(score)
print(best.fitness)`,
  HTTP: `# Lease a network. The reply's items have an id, and configs of the model and its optimizer.
${curl(`v1/jobs/${id}/ask?wait=30`, "''")}

# Score it, and tell its fitness.
${curl(`v1/jobs/${id}/tell`, shellWord('{"trial": "THE ID", "fitness": 0.5}'))}`,
});

export function Callers({ job }) {
  const { input_shape: inputs, output_shape: outputs, lease_seconds: lease } = job.config;
  const terms = [
    ["Input shape", shape(inputs)],
    ["Output shape", shape(outputs)],
    ["A silent caller loses its trial after", duration(lease)],
  ];
  return html`<${Card} title="Join as a caller" note="Any number of callers can score at once. Higher is better, and each needs a key that is not read-only.">
    ${!isOpen(job) && html`<${Notice}>The job has ended. Resume it for more networks to score.<//>`}
    <${Pairs} items=${terms} />
    <${Snippets} label="Code that joins the job" code=${joining(job)} />
  <//>`;
}
