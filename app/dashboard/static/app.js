// The page's frame, and which view each URL shows.
import { connected, session } from "./lib/api.js";
import { replace, route } from "./lib/router.js";
import { signIn, signOut } from "./lib/session.js";
import { switchTheme, theme } from "./lib/theme.js";
import { html, render, shared, useEffect, useErrorBoundary, useRef } from "./lib/ui.js";
import { Failure, Loading, NotFound } from "./parts/basics.js";
import { Compare } from "./views/compare.js";
import { Dataset, Datasets } from "./views/datasets.js";
import { Job } from "./views/job/job.js";
import { Jobs } from "./views/jobs.js";
import { forgetDrafts } from "./views/new-job/draft.js";
import { NewJob, Retrain } from "./views/new-job/new-job.js";
import { SignIn } from "./views/sign-in.js";

/** A view gets the named groups of its path, and the query. */
const ROUTES = [
  [/^\/$/, Jobs],
  [/^\/new$/, NewJob],
  [/^\/retrain\/(?<id>\w+)$/, Retrain],
  [/^\/compare$/, Compare],
  [/^\/datasets$/, Datasets],
  [/^\/datasets\/(?<id>\w+)$/, Dataset],
  [/^\/jobs\/(?<id>\w+)(\/(?<tab>\w+)(\/(?<number>\d+))?)?$/, Job],
  [/^/, NotFound],
];

const link = shared({});

/** The token leaves the address bar before anything else happens. */
function redeemLink() {
  const token = location.hash.match(/^#token=(.+)$/)?.[1];
  if (!token) return;
  replace("#/");
  link.set({ pending: true });
  signIn(token).then(
    () => link.set({}),
    (error) => link.set(session.value ? {} : { error }),
  );
}

function View({ path, query }) {
  const [error, forget] = useErrorBoundary((error) => console.error(error));
  useEffect(() => error && forget(), [path]);
  if (error) return html`<${Failure} error="This view failed: ${error.message}. Reload the page." />`;
  const [pattern, Found] = ROUTES.find(([pattern]) => pattern.test(path));
  return html`<${Found} ...${path.match(pattern).groups} query=${query} />`;
}

function Account({ owner, read_only: readOnly }) {
  function leave() {
    forgetDrafts();
    signOut();
  }
  return html`<span class="account" title="Signed in as ${owner}">${owner}${readOnly && " (read-only)"}</span>
    <button class="quiet" onClick=${leave}>Sign out</button>`;
}

function Bar({ path, signedIn }) {
  const other = theme.use() === "dark" ? "light" : "dark";
  const item = (target, title) =>
    html`<a href="#${target}" aria-current=${path === target && "page"}>${title}</a>`;
  return html`<header class="bar">
    <a class="brand" href="#/" aria-label="Neatwork"><img src="static/icon.svg" alt="" /><span>Neatwork</span></a>
    <nav aria-label="Main">
      ${signedIn && [item("/", "Jobs"), item("/datasets", "Data sets"), !signedIn.read_only && item("/new", "New job")]}
      <a href="docs" class="wide-only">API</a>
    </nav>
    <button class="quiet" onClick=${switchTheme} aria-label="Use the ${other} theme" title="Use the ${other} theme">
      <span class="half-moon" />
    </button>
    ${signedIn && html`<${Account} ...${signedIn} />`}
  </header>`;
}

function App() {
  const { path, query } = route.use();
  const [signedIn, online, { pending, error }] = [session.use(), connected.use(), link.use()];
  const main = useRef(null);
  const page = path.split("/", 3).join("/");
  const shown = useRef(page);
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  function content() {
    if (pending) return html`<${Loading} what="Signing in" />`;
    if (!signedIn) return html`<${SignIn} linkError=${error} />`;
    return html`<${View} key=${signedIn.owner + page} path=${path} query=${query} />`;
  }

  return html`<button class="skip" onClick=${() => main.current.focus()}>Skip to the content</button>
    <${Bar} path=${path} signedIn=${signedIn} />
    ${
      signedIn &&
      !online &&
      html`<div class="offline" role="alert"><strong>Connection lost.</strong> This may be out of date. Trying again…</div>`
    }
    <main ref=${main} tabindex="-1" class="stack">${content()}</main>`;
}

addEventListener("hashchange", redeemLink);
redeemLink();
render(html`<${App} />`, document.getElementById("app"));
