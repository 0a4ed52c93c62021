import { html, useState } from "../lib/ui.js";

/**
 * A position from 0 to `last`, and the input that moves it. `onRelease` is not called during a drag,
 * as browsers limit how often the URL may change.
 */
export function useSlider(position, last, onRelease) {
  const [dragged, setDragged] = useState(null);
  const release = ({ target }) => {
    onRelease(target.valueAsNumber);
    setDragged(null);
  };
  const at = dragged ?? position;
  const input = (attributes) => html`<input
    type="range" min="0" max=${last} value=${at} disabled=${!last} ...${attributes}
    onInput=${({ target }) => setDragged(target.valueAsNumber)} onChange=${release}
  />`;
  return [at, input];
}
