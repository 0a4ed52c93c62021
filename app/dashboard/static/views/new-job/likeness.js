// Reading new data as an earlier job's was read. `profile` is from the description of that job's model.
import { targetsOf } from "../../lib/datasets.js";

const TASKS = ["classification", "regression"];

function firstOptions(profile) {
  const { kind, weight, series, graphs, file_columns: named, targets } = profile;
  const [task, ...otherTasks] = new Set((targets.length ? targets : [profile]).map((each) => each.task));
  return {
    kind,
    weight,
    // Without columns, the target's name is one that the service made up.
    target: named.length || profile.columns.length ? targetsOf(profile) : null,
    task: !otherTasks.length && TASKS.includes(task) ? task : null,
    series: series?.id,
    time: series?.time?.name,
    add_reverse_edges: graphs?.add_reverse_edges ? "true" : null,
  };
}

/** Only what the new file was read differently in, as naming a column's type turns the checks of its cells off. */
function amendments(profile, dataset) {
  const types = new Map(profile.columns.map(({ name, type }) => [name, type]));
  const present = new Set(dataset.columns.map(({ name }) => name));
  const retyped = dataset.columns.filter(({ name, type }) => types.has(name) && types.get(name) !== type);
  const unwanted = dataset.columns.filter(
    ({ name, used }) => used && !types.has(name) && profile.file_columns.includes(name),
  );
  const split = ["group", "time"].filter(
    (by) => present.has(profile.split?.[by]) && profile.split[by] !== dataset.split[by],
  );
  return {
    ...(retyped.length && {
      column_types: Object.fromEntries(retyped.map(({ name }) => [name, types.get(name)])),
    }),
    ...(unwanted.length && { ignore: unwanted.map(({ name }) => name) }),
    ...Object.fromEntries(split.map((by) => [by, profile.split[by]])),
  };
}

export const likeness = (profile) => ({
  options: firstOptions(profile),
  amend: (dataset) => amendments(profile, dataset),
});
