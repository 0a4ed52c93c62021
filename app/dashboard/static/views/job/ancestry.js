// Where a candidate's blueprint and modules came from, and the page of one of those.
import { get } from "../../lib/api.js";
import { score, text, words } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { seriesColour } from "../../lib/theme.js";
import { html, useState } from "../../lib/ui.js";
import { Card, Subheading, Swatch, loaded } from "../../parts/basics.js";
import { GeneList } from "./genes.js";
import { memberLink, speciesLink } from "./links.js";

const NOTE = "Youngest first, with what changed from the first parent.";
const FIRST_SHOWN = 8;
const MOST_SHOWN = 1000;
const MUTATIONS = {
  init: "Founder",
  add_conn: "Added connections",
  add_node: "Added nodes",
  rem_conn: "Removed connections",
  rem_node: "Removed nodes",
  node_spec: "Changed species",
  optimizer: "Changed training",
};

function Change({ gene, before, after }) {
  const value = (given) => (given === true ? "" : `: ${text(given)}`);
  if (before == null) return html`<li><ins>+ ${gene}${value(after)}</ins></li>`;
  if (after == null) return html`<li><del>− ${gene}${value(before)}</del></li>`;
  return html`<li>${gene}: <span class="muted">${text(before)}</span> → <strong>${text(after)}</strong></li>`;
}

function Ancestor({ jobId, kind, member: { id, generation, fitness, mutation, parents, changes } }) {
  const origin = parents.map((parent, at) => [at ? " and " : ", from ", memberLink(jobId, kind, parent)]);
  return html`<li>
    <strong>${memberLink(jobId, kind, id)}</strong> ${MUTATIONS[mutation] ?? words(mutation)}${origin}
    <div class="muted">Generation ${generation}${fitness != null && ` · fitness ${score(fitness)}`}</div>
    <ul class="changes">
      ${changes.map((change) => html`<${Change} ...${change} />`)}
      ${parents.length > 0 && !changes.length && html`<li class="muted">The same genes</li>`}
    </ul>
  </li>`;
}

const Lineage = ({ jobId, kind, lineage }) =>
  html`<ol class="lineage">${lineage.members.map((member) => html`<${Ancestor} ...${{ jobId, kind, member }} />`)}</ol>`;

/** What `path` gives, and a button that asks for more of those `lineages` that were cut short. */
function useAncestry(path) {
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const ancestry = useLoad((signal) => get(`${path}/ancestry`, { limit }, signal), [path, limit]);
  const more = (...lineages) =>
    limit < MOST_SHOWN &&
    lineages.some(({ truncated }) => truncated) &&
    html`<div><button onClick=${() => setLimit(Math.min(MOST_SHOWN, limit * 5))}>Show older ancestors</button></div>`;
  return [{ data: ancestry.stale, ...ancestry }, more];
}

export function Ancestry({ jobId, path }) {
  const [ancestry, more] = useAncestry(path);
  const module = ([species, lineage]) => html`<div>
    <h3><${Swatch} colour=${seriesColour(species)} />${lineage.members[0].type}</h3>
    <${Lineage} jobId=${jobId} kind="module" lineage=${lineage} />
  </div>`;
  return html`<${Card} title="Ancestry" note=${NOTE}>
    ${loaded(
      ancestry,
      ({ blueprint, modules }) => html`<div class="tiles">
        <div><h3>Blueprint</h3><${Lineage} jobId=${jobId} kind="blueprint" lineage=${blueprint} /></div>
        ${Object.entries(modules).map(module)}
      </div>
      ${more(blueprint, ...Object.values(modules))}`,
    )}
  <//>`;
}

export function Member({ job, tab, number }) {
  const kind = tab.slice(0, -1);
  const [ancestry, more] = useAncestry(`v1/jobs/${job.id}/${tab}/${job.id}-${kind[0]}${number}`);
  return loaded(ancestry, (lineage) => {
    const { type, generation, species, fitness, genes } = lineage.members[0];
    const born = html`Born in generation ${generation}, into ${speciesLink(job.id, kind, species, generation)}`;
    return html`<${Subheading} title="${words(kind)} ${number}" about=${[type, born, fitness != null && `Fitness ${score(fitness)}`]} />
      <div class="columns even">
        <${Card} title="Genes"><${GeneList} genes=${genes} /><//>
        <${Card} title="Ancestry" note=${NOTE}>
          <${Lineage} jobId=${job.id} kind=${kind} lineage=${lineage} />
          ${more(lineage)}
        <//>
      </div>`;
  });
}
