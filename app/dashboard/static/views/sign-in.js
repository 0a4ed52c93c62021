import { signIn } from "../lib/api.js";
import { useAction } from "../lib/loading.js";
import { html } from "../lib/ui.js";
import { Failure, Heading } from "../parts/basics.js";
import { Field } from "../parts/forms.js";

export function SignIn({ linkError }) {
  const { submit, busy, error } = useAction((form) => signIn(form.get("key").trim()));
  return html`<form class="card stack sign-in" onSubmit=${submit}>
    <${Heading} title="Sign in" />
    <${Failure} error=${!error && linkError} />
    <p class="muted">Open the link that <code>neatwork serve</code> printed, or paste an API key.</p>
    <${Field} label="API key" name="key" type="password" autocomplete="off" required error=${error?.message} />
    <button class="primary" aria-busy=${busy}>Sign in</button>
  </form>`;
}
