import { lapsed } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { useAction } from "../lib/loading.js";
import { signIn, unrevoked } from "../lib/session.js";
import { html } from "../lib/ui.js";
import { Failure, Heading, Notice } from "../parts/basics.js";
import { Field } from "../parts/forms.js";

const Unrevoked = ({ expires_at: end }) => html`<${Notice} kind="warning">
  This browser has forgotten the session, but the service could not be told. The session stays valid until${" "}
  ${moment(end)}, unless this page stays open until the service is back.
<//>`;

export function SignIn({ linkError }) {
  const { submit, busy, error } = useAction((form) => signIn(form.get("key").trim()));
  return html`<form class="card stack sign-in" onSubmit=${submit}>
    <${Heading} title="Sign in" />
    <${Failure} error=${!error && linkError} />
    ${lapsed.use() && html`<${Notice}>Your session has expired or was revoked. Sign in again to go on where you were.<//>`}
    ${unrevoked.use().map(Unrevoked)}
    <p class="muted">Open the link that <code>neatwork serve</code> printed, or paste an API key.</p>
    <${Field} label="API key" name="key" type="password" autocomplete="off" required error=${error?.message} />
    <button class="primary" aria-busy=${busy}>Sign in</button>
  </form>`;
}
