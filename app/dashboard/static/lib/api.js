// Every request of the page. The key travels only in the Authorization header, and only to this origin.
import { withQuery } from "./router.js";
import { shared } from "./ui.js";

const STORED_SESSION = "neatwork.session";
const OUT_OF_REACH = [0, 502, 503, 504];

const stored = () => JSON.parse(localStorage.getItem(STORED_SESSION));
const unexpired = (signedIn) => (signedIn && new Date(signedIn.expires_at) > new Date() ? signedIn : null);

export const session = shared(unexpired(stored()));
/** Whether the last session ended without the user signing out. */
export const lapsed = shared(Boolean(stored() && !session.value));
export const connected = shared(true);
addEventListener("storage", (event) => event.key === STORED_SESSION && session.set(unexpired(stored())));

export function keep(signedIn, { refused = false } = {}) {
  localStorage.setItem(STORED_SESSION, JSON.stringify(signedIn));
  lapsed.set(refused);
  session.set(signedIn);
}

/** An RFC 9457 problem document. Status 0 means that no reply came. */
export class Problem extends Error {
  constructor({ status = 422, detail, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors, passing: OUT_OF_REACH.includes(status) });
  }
}

export const invalid = (field, message) => new Problem({ detail: message, errors: [{ field, message }] });

export async function send(path, { method = "GET", json, body, headers, signal, key } = {}) {
  const bearer = key ?? session.value?.key;
  const request = {
    method,
    signal,
    body: json ? JSON.stringify(json) : body,
    credentials: "omit",
    redirect: "error",
    headers: {
      Authorization: `Bearer ${bearer}`,
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
  };
  const reply = await fetch(path, request).catch((error) => {
    throw signal?.aborted ? error : new Problem({ status: 0, detail: "The service does not answer." });
  });
  if (reply.ok) {
    connected.set(true);
    return reply;
  }
  if (reply.status === 401 && bearer === session.value?.key) keep(null, { refused: true });
  const document = await reply.json().catch(() => ({ detail: `The service replied ${reply.status}.` }));
  throw new Problem({ ...document, status: reply.status });
}

export const get = async (path, query, signal) => (await send(withQuery(path, query), { signal })).json();
export const post = async (path, json) => (await send(path, { method: "POST", json })).json();
export const remove = (path) => send(path, { method: "DELETE" });

/** Null in place of a 404. */
export const unlessGone = (request) =>
  request.catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export async function getAll(path, query, signal) {
  const items = [];
  for (let cursor = query?.cursor; ;) {
    const page = await get(path, { limit: 1000, ...query, cursor }, signal);
    page.items.forEach((item) => items.push(item));
    if (!(cursor = page.next)) return items;
  }
}

export function save(name, blob) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A plain link could not carry the key. */
export async function download(path, query) {
  const reply = await send(withQuery(path, query));
  save(reply.headers.get("Content-Disposition").match(/filename="(.+)"/)[1], await reply.blob());
}
