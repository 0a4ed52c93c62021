// Reading new data as an earlier job's was read. `profile` is from the description of that job's model.
import { targetsOf } from "../../lib/datasets.js";

/** The targets y[0] and y[1] are one array. */
const arraysOf = (names) => [...new Set(names.filter(Boolean).map((name) => name.replace(/\[\d+]$/, "")))];

function firstOptions(profile) {
  const { kind, weight, series, graphs, file_columns: columns, targets } = profile;
  const [task, ...otherTasks] = new Set((targets?.length ? targets : [profile]).map((each) => each.task));
  const names = columns.length ? targetsOf(profile) : arraysOf(targetsOf(profile));
  return {
    kind,
    weight,
    target: names.length ? names : null,
    task: otherTasks.length ? null : task,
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
    ({ name, used }) =>
      used && !types.has(name) && profile.file_columns.includes(name) && !profile.unusable?.includes(name),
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
