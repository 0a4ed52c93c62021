// How a job's views refer to its candidates, modules, blueprints and species.
import { numberOf, words } from "../../lib/format.js";
import { candidateHref, jobHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { prose } from "../../parts/prose.js";

export function Marks({ job: { best, result }, number }) {
  const isThis = (id) => id && numberOf(id) === Number(number);
  const delivered = result && (result.composition ?? [result]).some(({ candidate }) => isThis(candidate));
  return [
    isThis(best?.id) &&
      html`<span class="status succeeded" title="The best by its longest training">Winner</span>`,
    delivered && html`<span class="status running">In the model</span>`,
  ];
}

export const CandidateLink = ({ job, number }) =>
  html`<span class="marked"><a href=${candidateHref(job.id, number)}>${number}</a><${Marks} job=${job} number=${number} /></span>`;

export const whyItFailed = ({ failure, error }) =>
  failure && html`<strong>${words(failure)}.</strong> ${prose(error)}`;

/** `kind` is module or blueprint. */
export const memberLink = (jobId, kind, id) =>
  html`<a href=${jobHref(jobId, `${kind}s/${numberOf(id)}`)}>${words(kind)} ${numberOf(id)}</a>`;

export const speciesLink = (jobId, kind, species, generation) =>
  html`<a href=${jobHref(jobId, "species", { generation, [kind]: species })}>species ${species}</a>`;
