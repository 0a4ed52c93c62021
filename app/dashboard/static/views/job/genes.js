import { text } from "../../lib/format.js";
import { seriesColour } from "../../lib/theme.js";
import { html } from "../../lib/ui.js";
import { Card, Pairs, Swatch } from "../../parts/basics.js";
import { memberLink, speciesLink } from "./links.js";

export const GeneList = ({ genes }) =>
  html`<${Pairs} items=${Object.entries(genes).map(([name, value]) => [name, text(value)])} />`;

/** A module that is a whole model has no use for the blueprint's genes of training. */
export function Genes({ jobId, candidate: { genome, generation }, isWholeModel }) {
  const { blueprint, modules } = genome;
  const tile = (title, kind, id, species, genes) => html`<div>
    <h3>${title}</h3>
    <p class="muted">${memberLink(jobId, kind, id)}, ${speciesLink(jobId, kind, species, generation)}</p>
    <${GeneList} genes=${genes} />
  </div>`;
  const module = ([species, { id, type, params }]) =>
    tile(html`<${Swatch} colour=${seriesColour(species)} />${type}`, "module", id, species, params);
  const { optimizer, hyperparameters } = blueprint;
  const training = { optimizer: optimizer.class_name, ...optimizer.config, ...hyperparameters };
  return html`<${Card} title="Genes">
    <div class="tiles">
      ${Object.entries(modules).map(module)}
      ${!isWholeModel && tile("Training", "blueprint", blueprint.id, blueprint.species, training)}
    </div>
  <//>`;
}
