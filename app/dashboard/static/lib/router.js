// Each view has a URL. It lives in the fragment, so the server has one page to serve.
import { shared } from "./ui.js";

function parse() {
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(search)) };
}

export const route = shared(parse());
addEventListener("hashchange", () => route.set(parse()));

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const href = (path, query) => `#${withQuery(path, query)}`;
export const jobHref = (jobId, view, query) =>
  href(view ? `/jobs/${jobId}/${view}` : `/jobs/${jobId}`, query);
export const candidateHref = (jobId, number) => jobHref(jobId, `candidates/${number}`);

/** The ids in a query's value. */
export const listed = (value) => [...new Set(value?.match(/\w+/g))];

export function go(target) {
  location.hash = target;
}

/** Changes the URL without adding to the browser's history. */
export function replace(target) {
  history.replaceState(null, "", target);
  route.set(parse());
}

export const setQuery = (changes) => replace(href(route.value.path, { ...route.value.query, ...changes }));
