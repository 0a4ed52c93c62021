// What all of a job's views share: its heading and its tabs.
import { session } from "../../lib/api.js";
import { isExternal, moment, words } from "../../lib/format.js";
import { useLiveJob } from "../../lib/live.js";
import { jobHref } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Heading, Loading, NotFound, Status } from "../../parts/basics.js";
import { DatasetLink } from "../../parts/dataset-link.js";
import { Explain } from "../result/explain.js";
import { Result } from "../result/result.js";
import { Actions } from "./actions.js";
import { Member } from "./ancestry.js";
import { Candidate } from "./candidate.js";
import { Candidates } from "./candidates.js";
import { BestGenome, Callers } from "./external.js";
import { Overview } from "./overview.js";
import { Pareto } from "./pareto.js";
import { Settings } from "./settings.js";
import { Species } from "./species.js";
import { Standing } from "./standing.js";

const OF_THE_SEARCH = { overview: Overview, species: Species, pareto: Pareto, candidates: Candidates };
const TABS = { ...OF_THE_SEARCH, result: Result, explain: Explain, settings: Settings };
const EXTERNAL_TABS = { ...OF_THE_SEARCH, result: BestGenome, callers: Callers, settings: Settings };
const OF_A_MODEL = ["result", "explain"];
const NUMBERED = { candidates: Candidate, modules: Member, blueprints: Member };
const STAGES = {
  download: "Downloading weights",
  final: "Training the winner",
  delivery: "Storing the model",
};

const about = (job) => [
  STAGES[job.stage],
  isExternal(job)
    ? `${words(job.config.strategy)} search, scored by its callers`
    : html`${words(job.config.strategy)} search on <${DatasetLink} id=${job.dataset} />`,
  job.warm_start && html`Retrained from <a href=${jobHref(job.warm_start)}>an earlier job</a>`,
  `Created ${moment(job.created_at)}`,
];

export function Job({ id, tab = "overview", number, query }) {
  const { job, version, error, reconnect } = useLiveJob(id);
  if (error) return html`<${NotFound} why=${error.message} />`;
  if (!job) return html`<${Loading} />`;
  const tabs = isExternal(job) ? EXTERNAL_TABS : TABS;
  const views = number ? NUMBERED : tabs;
  if (!Object.hasOwn(views, tab)) return html`<${NotFound} />`;
  const { model, threshold } = query;
  const link = (name) =>
    html`<a href=${jobHref(id, name, OF_A_MODEL.includes(name) ? { model, threshold } : {})} aria-current=${name === tab && "page"}>${words(name)}</a>`;

  return html`<${Heading} title=${job.name} about=${about(job)} beside=${html`<${Status} status=${job.status} />`}>
      ${!session.value.read_only && html`<${Actions} job=${job} reconnect=${reconnect} />`}
    <//>
    <${Standing} job=${job} />
    <nav class="tabs" aria-label="Views of the job">${Object.keys(tabs).map(link)}</nav>
    <${views[tab]} key="${tab}/${number}" ...${{ job, version, tab, number, query }} />`;
}
