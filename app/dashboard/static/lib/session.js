// Signing in and out.
import { invalid, keep, send, session } from "./api.js";
import { RETRY_MS, sleep } from "./loading.js";
import { shared } from "./ui.js";

/** The sessions that this page has left, and that the service has not yet ended. */
export const unrevoked = shared([]);

/** The browser keeps only the key that it gets in exchange, which expires. */
export async function signIn(secret) {
  if (!/^[ -~]+$/.test(secret)) throw invalid("key", "A key has only ASCII letters, digits and signs.");
  keep(await (await send("sign-in", { method: "POST", key: secret })).json());
}

const revoked = ({ key }) =>
  send("sign-in", { method: "DELETE", key }).then(
    () => true,
    (error) => error.status === 401,
  );

/** The key leaves the browser's storage at once, whether or not the service answers. */
export async function signOut() {
  const left = session.value;
  keep(null);
  if (await revoked(left)) return;
  unrevoked.set([...unrevoked.value, left]);
  do await sleep(RETRY_MS);
  while (!(await revoked(left)));
  unrevoked.set(unrevoked.value.filter((each) => each !== left));
}
