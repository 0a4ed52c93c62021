// A job, followed over its event stream. EventSource cannot send the key, so this reads the stream itself.
import { Problem, connected, send } from "./api.js";
import { RETRY_MS, isPassing, sleep, useReads } from "./loading.js";
import { shared, useEffect, useRef, useState } from "./ui.js";

// The service pings every 10 seconds.
const SILENCE_MS = 35_000;

// Browsers allow six connections to a host, so tabs out of view give theirs up.
const visible = shared(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

function parseEvent(block) {
  const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
  return { name: fields.event, data: fields.data && JSON.parse(fields.data) };
}

/** Yields the events of each chunk together, so that a long history is drawn once. */
async function* batches(jobId, lastGeneration, signal) {
  const silence = new AbortController();
  const reply = await send(`v1/jobs/${jobId}/events`, {
    headers: { "Last-Event-ID": lastGeneration },
    signal: AbortSignal.any([signal, silence.signal]),
  });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    yield blocks.map(parseEvent);
  }
}

function applied(state, events) {
  const named = (name) => events.filter((event) => event.name === name).map((event) => event.data);
  const generations = named("generation");
  return {
    job: named("job").at(-1) ?? state.job,
    generations: generations.length ? [...state.generations, ...generations] : state.generations,
    error: named("deleted").length ? new Problem({ status: 404, detail: "This job was deleted." }) : null,
    ended: named("end").length + named("deleted").length > 0,
  };
}

/** `reconnect` follows a job again that had ended. `version` changes when its results may have. */
export function useLiveJob(jobId) {
  const [state, setState] = useState({ generations: [] });
  const [connections, setConnections] = useState(0);
  const latest = useRef(state);
  const inView = visible.use();
  const allowed = useReads();
  const update = (next) => setState((latest.current = next));

  async function follow(signal) {
    for (latest.current = { ...latest.current, ended: false }; ; await sleep(RETRY_MS)) {
      try {
        const last = latest.current.generations.at(-1)?.generation ?? -1;
        for await (const events of batches(jobId, last, signal)) {
          if (!signal.aborted) update(applied(latest.current, events));
        }
      } catch (error) {
        if (!signal.aborted && !isPassing(error)) return update({ ...latest.current, error });
      }
      if (signal.aborted || latest.current.ended) return;
      connected.set(false);
    }
  }

  useEffect(() => {
    const controller = new AbortController();
    if (inView) follow(AbortSignal.any([controller.signal, allowed]));
    return () => controller.abort();
  }, [jobId, inView, connections, allowed]);

  const { job } = state;
  const version =
    job && [job.status, job.stage, job.progress.generation, job.progress.evaluated, job.best?.fitness].join();
  return { ...state, version, reconnect: () => setConnections((count) => count + 1) };
}
