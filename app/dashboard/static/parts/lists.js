// Controls of the lists that the server filters and pages.
import { words } from "../lib/format.js";
import { setQuery } from "../lib/router.js";
import { html, useRef } from "../lib/ui.js";
import { Table, loaded } from "./basics.js";

export const PAGE_SIZE = 25;

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
export const statusOptions = [["", "Any"], ...STATUSES.map((status) => [status, words(status)])];

/** Cursors lead only forwards, so this remembers the way back. A page opened by its URL leads to the first. */
function Pager({ cursor, next }) {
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

/** `page` is from `useLoad`, and `columns` a function of its items. The children show when it has none. */
export function PagedTable({ label, page, cursor, columns, children }) {
  return loaded({ data: page.stale, ...page }, ({ items, next }) =>
    items.length
      ? html`<${Table} label=${label} columns=${columns(items)} rows=${items} busy=${!page.data} />
          <${Pager} cursor=${cursor} next=${page.data && next} />`
      : children,
  );
}
