// What has been entered for a new job. It outlives the view and the session, and but for the file, a reload.
import { session } from "../../lib/api.js";
import { shared } from "../../lib/ui.js";
import { dataChoice } from "./data-choice.js";

const STORED_DRAFTS = "neatwork.draft.";
const drafts = new Map();

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function store(place, entries) {
  try {
    sessionStorage.setItem(place, JSON.stringify(entries));
  } catch {
    // A TFNE backup can be over the browser's quota.
    sessionStorage.removeItem(place);
  }
}

function newDraft(place, warmStart, like) {
  const stored = JSON.parse(sessionStorage.getItem(place));
  const entries = shared(stored ?? { name: "", seconds: "", config: "" });
  const data = dataChoice(like);

  /** The same entries keep their `attempt`, by which the service knows a request that it has had. */
  function edit(changes) {
    entries.set({ ...entries.value, ...changes, attempt: randomKey() });
    store(place, entries.value);
  }

  function forget() {
    drafts.delete(place);
    sessionStorage.removeItem(place);
  }

  if (stored?.dataset) data.pick(stored.dataset);
  data.state.watch(({ dataset, busy }) => {
    if (!busy && drafts.has(place) && dataset?.id !== entries.value.dataset) edit({ dataset: dataset?.id });
  });
  return { warmStart, entries, data, edit, forget };
}

/** Each owner has one draft of a fresh job, and one for each job to retrain. `like` is for its `dataChoice`. */
export function draftFor(warmStart, like) {
  const place = STORED_DRAFTS + JSON.stringify([session.value.owner, warmStart]);
  if (!drafts.has(place)) drafts.set(place, newDraft(place, warmStart, like));
  return drafts.get(place);
}

export function forgetDrafts() {
  drafts.clear();
  Object.keys(sessionStorage)
    .filter((place) => place.startsWith(STORED_DRAFTS))
    .forEach((place) => sessionStorage.removeItem(place));
}
