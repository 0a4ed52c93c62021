// Preact with htm templates. Values in a template become text or attributes, never markup.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";
import { useLayoutEffect, useState } from "../vendor/preact-hooks.js";

export { render } from "../vendor/preact.js";
export * from "../vendor/preact-hooks.js";
export const html = htm.bind(h);

/** A value that the whole page shares. A component that calls `use` is drawn again when it changes. */
export function shared(initial) {
  const listeners = new Set();
  const cell = {
    value: initial,
    set(value) {
      cell.value = value;
      listeners.forEach((listener) => listener(value));
    },
    /** Returns the way to stop watching. */
    watch(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    use() {
      const [, changed] = useState(cell.value);
      useLayoutEffect(() => cell.watch(changed), [cell]);
      return cell.value;
    },
  };
  return cell;
}
