// Hooks that talk to the API.
import { Problem, connected } from "./api.js";
import { shared, useEffect, useRef, useState } from "./ui.js";

export const RETRY_MS = 2000;
const REST_MS = 1000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const outcomeOf = (request) =>
  request.then(
    (data) => ({ data }),
    (error) => ({ error }),
  );

/** Whether a read that failed like this is worth another try. A reply cut short is no `Problem`. */
export const isPassing = (error) => !(error instanceof Problem) || error.passing;

/** For a request that waits on a worker. Its failure is shown, and not taken for a lost connection. */
export const withoutRetry = (request) =>
  request.catch((error) =>
    Promise.reject(error instanceof Problem ? Object.assign(error, { passing: false }) : error),
  );

const reads = shared(new AbortController());

/** A signal that aborts when reading must stop. The component is drawn again when it may go on. */
export const useReads = () => reads.use().signal;

/** Stops every read while `action` runs, so that none asks for what the action deletes. */
export async function withoutReads(action) {
  reads.value.abort();
  try {
    await action();
  } finally {
    reads.set(new AbortController());
  }
}

/**
 * Calls `load(signal)` whenever `keys` change, and again, after a rest, whenever `version` has changed.
 * One call runs at a time. While the service is out of reach it keeps trying, and the last data stays.
 */
export function useLoad(load, keys, version) {
  const key = JSON.stringify(keys);
  const [state, setState] = useState({});
  const allowed = useReads();
  const latest = useRef(null);
  latest.current = { load, version };

  useEffect(() => {
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, allowed]);
    (async () => {
      for (let loaded = null; !signal.aborted;) {
        const { load, version } = latest.current;
        if (loaded && loaded.version === version) {
          await sleep(200);
          continue;
        }
        const started = performance.now();
        const outcome = await outcomeOf(load(signal));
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
  }, [key, allowed]);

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
