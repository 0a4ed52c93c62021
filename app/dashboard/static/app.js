// The page's frame, and which view each URL shows.
import { connected, session, signIn, signOut } from "./lib/api.js";
import { replace, route } from "./lib/router.js";
import { switchTheme, theme } from "./lib/theme.js";
import { html, render, shared, useEffect, useErrorBoundary, useRef } from "./lib/ui.js";
import { Empty, Failure, Heading, Loading } from "./parts/basics.js";
import { Compare } from "./views/compare.js";
import { Job } from "./views/job.js";
import { Jobs } from "./views/jobs.js";
import { NewJob } from "./views/new-job.js";
import { SignIn } from "./views/sign-in.js";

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
  const [, jobId, tab, number] = path.match(/^\/jobs\/(\w+)(?:\/(\w+)(?:\/(\d+))?)?$/) ?? [];
  if (error) return html`<${Failure} error="This view failed: ${error.message}. Reload the page." />`;
  if (jobId) return html`<${Job} id=${jobId} tab=${tab} number=${number} query=${query} />`;
  if (path === "/") return html`<${Jobs} query=${query} />`;
  if (path === "/new") return html`<${NewJob} />`;
  if (path === "/compare") return html`<${Compare} query=${query} />`;
  return html`<${Heading} title="Not found" />
    <${Empty} title="There is no such page"><a href="#/">See all jobs</a><//>`;
}

function Bar({ path, signedIn }) {
  const other = theme.use() === "dark" ? "light" : "dark";
  const item = (target, title) =>
    html`<a href="#${target}" aria-current=${path === target && "page"}>${title}</a>`;
  return html`<header class="bar">
    <a class="brand" href="#/" aria-label="Neatwork"><img src="static/icon.svg" alt="" /><span>Neatwork</span></a>
    <nav aria-label="Main">
      ${signedIn && [item("/", "Jobs"), !signedIn.read_only && item("/new", "New job")]}
      <a href="docs" class="wide-only">API</a>
    </nav>
    <button class="quiet" onClick=${switchTheme} aria-label="Use the ${other} theme" title="Use the ${other} theme">
      <span class="half-moon" />
    </button>
    ${signedIn && html`<button class="quiet" onClick=${signOut}>Sign out</button>`}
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
    return html`<${View} key=${page} path=${path} query=${query} />`;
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
