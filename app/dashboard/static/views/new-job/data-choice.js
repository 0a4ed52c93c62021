// The data of a job that is being drafted: a file with the options it is read by, or an earlier upload.
import { remove } from "../../lib/api.js";
import { findDataset, upload } from "../../lib/datasets.js";
import { outcomeOf } from "../../lib/loading.js";
import { shared } from "../../lib/ui.js";

export const isReady = ({ dataset, busy, error }) => Boolean(dataset && !busy && !error);

/** The user's choices for single columns stay. */
const merged = (changes, chosen) => ({
  ...chosen,
  ...changes,
  ignore: [...(changes.ignore ?? []), ...(chosen.ignore ?? [])],
  column_types: { ...changes.column_types, ...chosen.column_types },
});

const discard = (dataset) => dataset && remove(`v1/datasets/${dataset.id}`).catch(() => {});

/**
 * Each correction uploads the file again, and deletes the upload that it replaces.
 * `state` holds {file, options, dataset, busy, error}, and after an error the state `before` it.
 * `like` has the `options` to open a file with, and `amend`, which gives corrections to its first reading.
 */
export function dataChoice(like) {
  const state = shared({ options: {} });
  let turn = 0;
  let provisional = null;
  const amended = new WeakSet();

  function replaceProvisional(dataset) {
    discard(provisional);
    provisional = dataset;
  }

  async function read(file, options, shown, before = state.value.busy ? state.value.before : state.value) {
    const mine = ++turn;
    state.set({ file, options, dataset: shown, busy: true, before });
    const { data: dataset, error } = await outcomeOf(upload(file, options));
    if (mine !== turn) return discard(dataset);
    if (error) return state.set({ file, options, dataset: shown, error, before });
    replaceProvisional(dataset);
    const changes = like && !amended.has(file) ? like.amend(dataset) : {};
    amended.add(file);
    state.set({ file, options, dataset });
    if (Object.keys(changes).length) await read(file, merged(changes, options), dataset);
  }

  function clear() {
    turn++;
    replaceProvisional(null);
    state.set({ options: {} });
  }

  async function pick(id) {
    clear();
    if (!id) return;
    const mine = turn;
    state.set({ options: {}, picked: id, busy: true });
    const { data: dataset, error = !dataset && "That upload was deleted." } = await outcomeOf(
      findDataset(id),
    );
    if (mine === turn) state.set({ options: {}, picked: id, dataset, error });
  }

  return {
    state,
    clear,
    pick,
    open: (file) => file && read(file, like?.options ?? {}),
    correct: (changes) => read(state.value.file, { ...state.value.options, ...changes }, state.value.dataset),
    retry: () => read(state.value.file, state.value.options, state.value.dataset, state.value.before),
    undo: () => state.set(state.value.before),
    /** For when a job may come to use the upload. No later correction deletes it. */
    keep: () => (provisional = null),
  };
}
