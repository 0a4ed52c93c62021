// Controls of the lists that the server filters and pages.
import { words } from "../lib/format.js";
import { setQuery } from "../lib/router.js";
import { html, useRef } from "../lib/ui.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
export const statusOptions = [["", "Any"], ...STATUSES.map((status) => [status, words(status)])];

/** Cursors lead only forwards, so this remembers the way back. A page opened by its URL leads to the first. */
export function Pager({ cursor, next }) {
  const before = useRef(new Map()).current;
  if (next) before.set(next, cursor);
  if (!cursor && !next) return null;
  return html`<nav class="row end" aria-label="Pages">
    <button disabled=${!cursor} onClick=${() => setQuery({ cursor: before.get(cursor) })}>
      ${!cursor || before.has(cursor) ? "Previous" : "First page"}
    </button>
    <button aria-disabled=${!next} onClick=${() => next && setQuery({ cursor: next })}>Next</button>
  </nav>`;
}
