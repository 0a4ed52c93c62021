import { get } from "../lib/api.js";
import { numberOf, score, text, words } from "../lib/format.js";
import { useLoad } from "../lib/loading.js";
import { seriesColour } from "../lib/theme.js";
import { html, useState } from "../lib/ui.js";
import { Card, Swatch, loaded } from "../parts/basics.js";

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

function Ancestor({ kind, member: { id, generation, fitness, mutation, parents, changes } }) {
  const origin = parents.length ? `, from ${parents.map(numberOf).join(" and ")}` : "";
  return html`<li>
    <strong>${kind} ${numberOf(id)}</strong> ${MUTATIONS[mutation] ?? words(mutation)}${origin}
    <div class="muted">Generation ${generation}${fitness != null && ` · fitness ${score(fitness)}`}</div>
    <ul class="changes">
      ${changes.map((change) => html`<${Change} ...${change} />`)}
      ${parents.length > 0 && !changes.length && html`<li class="muted">The same genes as ${numberOf(parents[0])}</li>`}
    </ul>
  </li>`;
}

const Lineage = ({ title, kind, lineage }) => html`<div>
  <h3>${title}</h3>
  <ol class="lineage">${lineage.members.map((member) => html`<${Ancestor} kind=${kind} member=${member} />`)}</ol>
</div>`;

export function Ancestry({ path, genome }) {
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const ancestry = useLoad((signal) => get(`${path}/ancestry`, { limit }, signal), [path, limit]);
  const moduleTitle = (species) =>
    html`<${Swatch} colour=${seriesColour(species)} />${genome.modules[species].type}`;
  return html`<${Card} title="Ancestry" note="Youngest first, with what changed from the first parent.">
    ${loaded(
      { data: ancestry.stale, ...ancestry },
      ({ blueprint, modules }) => html`<div class="tiles">
        <${Lineage} title="Blueprint" kind="Blueprint" lineage=${blueprint} />
        ${Object.entries(modules).map(([species, lineage]) => html`<${Lineage} title=${moduleTitle(species)} kind="Module" lineage=${lineage} />`)}
      </div>
      ${
        limit < MOST_SHOWN &&
        [blueprint, ...Object.values(modules)].some(({ truncated }) => truncated) &&
        html`<div><button onClick=${() => setLimit(Math.min(MOST_SHOWN, limit * 5))}>Show older ancestors</button></div>`
      }`,
    )}
  <//>`;
}
