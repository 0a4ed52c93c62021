// Hooks that talk to the API.
import { Problem, connected } from "./api.js";
import { useEffect, useRef, useState } from "./ui.js";

export const RETRY_MS = 2000;
const REST_MS = 1000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Whether a read that failed like this is worth another try. A reply cut short is no `Problem`. */
export const isPassing = (error) => !(error instanceof Problem) || error.passing;

/**
 * Calls `load(signal)` whenever `keys` change, and again, after a rest, whenever `version` has changed.
 * One call runs at a time. While the service is out of reach it keeps trying, and the last data stays.
 */
export function useLoad(load, keys, version) {
  const key = JSON.stringify(keys);
  const [state, setState] = useState({});
  const latest = useRef(null);
  latest.current = { load, version };

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    (async () => {
      for (let loaded = null; !signal.aborted;) {
        const { load, version } = latest.current;
        if (loaded && loaded.version === version) {
          await sleep(200);
          continue;
        }
        const started = performance.now();
        const outcome = await load(signal).then(
          (data) => ({ data }),
          (error) => ({ error }),
        );
        if (signal.aborted) return;
        if (outcome.error && isPassing(outcome.error)) {
          connected.set(false);
          await sleep(RETRY_MS);
          continue;
        }
        loaded = { version };
        setState({ ...outcome, key });
        // The rest grows with the cost, so that a large job's page leaves the service its time.
        await sleep(Math.max(REST_MS, 4 * (performance.now() - started)));
      }
    })();
    return () => controller.abort();
  }, [key]);

  return state.key === key ? state : { stale: state.data };
}

/** A version for `useLoad` that changes at intervals, while the page is in view. */
export function useTicks(ms) {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((count) => count + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return ticks;
}

/** Something that the user starts: `run` it, and show `busy` and `error`. */
export function useAction(action) {
  const [state, setState] = useState({ busy: false });
  async function run(...values) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      setState({ busy: false, data: await action(...values) });
    } catch (error) {
      setState({ busy: false, error });
    }
  }
  const submit = (event) => {
    event.preventDefault();
    run(new FormData(event.currentTarget));
  };
  return { ...state, run, submit };
}
