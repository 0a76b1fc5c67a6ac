// The client's side of OPAQUE. Argon2id and the proof block their thread, so they run here.
import { client, ready } from "/dmoprf.js";

import { canonicalName, fingerprint } from "./shared.js";

/**
 * @typedef {{ action: "register" | "logIn", name: string, password: string }} Task
 * @typedef {{ kind: "step", step: number, text: string }
 *   | { kind: "message", label: string, bytes: number, ms: number }
 *   | { kind: "done", text: string, keys?: { ours: string, theirs: string } }
 *   | { kind: "failed", text: string }} News
 */

/** @type {(news: News) => void} */
const tell = (news) => postMessage(news);

addEventListener("message", async (/** @type {MessageEvent<Task>} */ { data }) => {
  try {
    await ready;
    await { register, logIn }[data.action](canonicalName(data.name), data.password);
  } catch (error) {
    tell({ kind: "failed", text: error instanceof Error ? error.message : String(error) });
  }
});

/**
 * @param {string} name
 * @param {string} password
 */
async function register(name, password) {
  let sent = begin(1, "Blinding your password…");
  const { clientRegistrationState, registrationRequest } = client.startRegistration({
    userIdentifier: name,
    password,
  });
  sent("Request to server", registrationRequest);

  sent = begin(2, "Waiting for the server…");
  const { ticket, message } = await post("/register/start", { name, message: registrationRequest });
  sent("Response from server", message);

  sent = begin(3, "Making your keys…");
  const { registrationRecord } = client.finishRegistration({
    clientRegistrationState,
    registrationResponse: message,
    password,
  });
  sent("Record to server", registrationRecord);

  begin(4, "Saving your registration…");
  await post("/register/finish", { ticket, message: registrationRecord });
  tell({ kind: "done", text: `Registered as ${name}. Now log in.` });
}

/**
 * @param {string} name
 * @param {string} password
 */
async function logIn(name, password) {
  let sent = begin(1, "Blinding your password…");
  const { clientLoginState, startLoginRequest } = client.startLogin({
    userIdentifier: name,
    password,
  });
  sent("Request to server", startLoginRequest);

  sent = begin(2, "Waiting for the server…");
  const { ticket, message } = await post("/login/start", { name, message: startLoginRequest });
  sent("Response from server", message);

  sent = begin(3, "Checking the server’s answer…");
  const login = client.finishLogin({ clientLoginState, loginResponse: message, password });
  if (!login) throw new Error("Wrong name or password.");
  sent("Confirmation to server", login.finishLoginRequest);

  begin(4, "Confirming…");
  const confirmed = await post("/login/finish", { ticket, message: login.finishLoginRequest });
  const keys = { ours: await fingerprint(login.sessionKey), theirs: confirmed.message };
  if (keys.ours !== keys.theirs)
    throw new Error("The server holds another key. Do not trust this connection.");
  tell({ kind: "done", text: `Logged in as ${name}. Both sides hold the same key.`, keys });
}

/**
 * Announces a step, and gives the function that reports its message.
 * @param {number} step
 * @param {string} text
 * @returns {(label: string, message: string) => void}
 */
function begin(step, text) {
  tell({ kind: "step", step, text });
  const start = performance.now();
  return (label, message) =>
    tell({ kind: "message", label, bytes: message.length, ms: performance.now() - start });
}

/**
 * @param {string} route
 * @param {Record<string, string>} body
 * @returns {Promise<{ ticket: string, message: string }>}
 */
async function post(route, body) {
  const down = () =>
    Promise.reject(new Error("The server is down or out of reach. Try again in a moment."));
  const response = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
  }).catch(down);
  if (response.status >= 500) return down();
  const answer = await response.json().catch(down);
  if (response.ok) return answer;

  const seconds = Number(response.headers.get("Retry-After"));
  if (!seconds) throw new Error(answer.problem);
  const words = new Intl.RelativeTimeFormat("en");
  const when =
    seconds < 60
      ? words.format(seconds, "second")
      : words.format(Math.ceil(seconds / 60), "minute");
  throw new Error(`${answer.problem} Try again ${when}.`);
}
