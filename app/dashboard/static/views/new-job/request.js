// From the entries of a draft to the body of POST /v1/jobs.
import { invalid } from "../../lib/api.js";
import { readSeconds } from "../../parts/seconds.js";

// A .cfg file has a line that is a section's name, such as [POPULATION].
const SECTION = /^\s*\[[A-Za-z_]\w*\]\s*([#;].*)?$/m;

function parsed(config) {
  try {
    return JSON.parse(config);
  } catch (error) {
    if (SECTION.test(config) && !/^\s*\{/.test(config)) return { tfne_config: config };
    throw invalid("config", `This is not JSON, nor a TFNE .cfg: ${error.message}`);
  }
}

/** JSON settings, or any of TFNE's three files. */
function settings(config) {
  const given = config.trim() ? parsed(config) : {};
  if (given?.constructor !== Object) throw invalid("config", "JSON settings are one object, in { and }.");
  if (given.population?.generation_counter != null) return { tfne_state: given };
  return given.bp_assigned_modules ? { tfne_genotype: given } : given;
}

/** Whether the config limits the search by itself. */
export function hasBudget(config) {
  try {
    const { seconds, generations, candidates } = settings(config).budget ?? {};
    return Boolean(seconds || generations || candidates);
  } catch {
    return false;
  }
}

export function request({ name, seconds, config, dataset }) {
  const given = settings(config);
  const budget = { ...given.budget, ...readSeconds(seconds) };
  return {
    ...given,
    ...(name.trim() && { name: name.trim() }),
    ...(Object.keys(budget).length && { budget }),
    dataset,
  };
}
