// A job, followed over its event stream. EventSource cannot send the key, so this reads the stream itself.
import { Problem, connected, send } from "./api.js";
import { RETRY_MS, isPassing, outcomeOf, sleep, useReads } from "./loading.js";
import { shared, useEffect, useState } from "./ui.js";

// The service pings every 10 seconds.
const SILENCE_MS = 35_000;
const ENDED_MS = 4000;
// The charts are drawn from /series, so the stream is asked for no generations.
const LAST_POSSIBLE_GENERATION = 2 ** 31 - 1;

// Browsers allow six connections to a host, so tabs out of view give theirs up.
const visible = shared(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

function parseEvent(block) {
  const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
  return { name: fields.event, data: fields.data && JSON.parse(fields.data) };
}

/** Yields the events of each chunk together. */
async function* batches(jobId, signal) {
  const silence = new AbortController();
  const reply = await send(`v1/jobs/${jobId}/events`, {
    headers: { "Last-Event-ID": LAST_POSSIBLE_GENERATION },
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

const DELETED = new Problem({ status: 404, detail: "This job was deleted." });

/** Returns when the stream does: true if the job has ended, and false if the stream broke off. */
async function follow(jobId, signal, show) {
  let ended = false;
  for await (const events of batches(jobId, signal)) {
    const last = (name) => events.findLast((event) => event.name === name);
    if (last("deleted")) throw DELETED;
    if (last("job")) show(last("job").data);
    ended ||= Boolean(last("end"));
  }
  return ended;
}

/**
 * A job that has ended is asked for again and again, as anyone may resume it. `reconnect` asks at once.
 * `version` changes when the job's results may have.
 */
export function useLiveJob(jobId) {
  const [{ job, error }, setState] = useState({});
  const [connections, setConnections] = useState(0);
  const inView = visible.use();
  const allowed = useReads();

  async function keepFollowing(signal) {
    const show = (job) =>
      signal.aborted ||
      setState((state) => (JSON.stringify(state.job) === JSON.stringify(job) ? state : { job }));
    while (!signal.aborted) {
      const { data: ended, error } = await outcomeOf(follow(jobId, signal, show));
      if (signal.aborted) return;
      if (error && !isPassing(error)) return setState({ error });
      if (!ended) connected.set(false);
      await sleep(ended ? ENDED_MS : RETRY_MS);
    }
  }

  useEffect(() => {
    const controller = new AbortController();
    if (inView) keepFollowing(AbortSignal.any([controller.signal, allowed]));
    return () => controller.abort();
  }, [jobId, inView, connections, allowed]);

  const version =
    job && [job.status, job.stage, job.progress.generation, job.progress.evaluated, job.best?.fitness].join();
  return { job, error, version, reconnect: () => setConnections((count) => count + 1) };
}
