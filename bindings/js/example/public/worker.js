// The client's side of OPAQUE. Argon2id and the proof block their thread, so they run here.
import { client, ready } from "/dmoprf.js";

import { post } from "./post.js";
import { canonicalName, fingerprint, MAX_NAME_CHARACTERS } from "./shared.js";

/**
 * @typedef {{ action: "register" | "logIn", name: string, password: string }} Task
 * @typedef {{ kind: "step", step: number, text: string }
 *   | { kind: "message", label: string, bytes: number, ms: number }
 *   | { kind: "registered", name: string }
 *   | { kind: "loggedIn", name: string, keys: { ours: string, theirs: string } }
 *   | { kind: "failed", text: string }} News
 */

/** The library's limit. */
const MAX_PASSWORD_BYTES = 65_535;

/** @type {(news: News) => void} */
const tell = (news) => postMessage(news);

addEventListener("message", async (/** @type {MessageEvent<Task>} */ { data }) => {
  try {
    const name = canonicalName(data.name);
    if ([...name].length > MAX_NAME_CHARACTERS)
      throw new Error(`That name is too long: the limit is ${MAX_NAME_CHARACTERS} characters.`);
    if (new Blob([data.password]).size > MAX_PASSWORD_BYTES)
      throw new Error(`That password is too long: the limit is ${MAX_PASSWORD_BYTES} bytes.`);
    await ready;
    await { register, logIn }[data.action](name, data.password);
  } catch (error) {
    tell({ kind: "failed", text: error instanceof Error ? error.message : String(error) });
  }
});

/**
 * @param {string} name
 * @param {string} password
 */
async function register(name, password) {
  let end = begin(1, "Blinding your password…");
  const { clientRegistrationState, registrationRequest } = client.startRegistration({
    userIdentifier: name,
    password,
  });
  let list = end("Request to server", registrationRequest);

  end = begin(2, "Waiting for the server…");
  const request = { name, message: registrationRequest };
  const { ticket, message } = await post("/register/start", request, list);
  list = end("Response from server", message);
  list();

  end = begin(3, "Making your keys…");
  const { registrationRecord } = client.finishRegistration({
    clientRegistrationState,
    registrationResponse: message,
    password,
  });
  list = end("Record to server", registrationRecord);

  begin(4, "Saving your registration…");
  await post("/register/finish", { ticket, message: registrationRecord }, list);
  tell({ kind: "registered", name });
}

/**
 * @param {string} name
 * @param {string} password
 */
async function logIn(name, password) {
  let end = begin(1, "Blinding your password…");
  const { clientLoginState, startLoginRequest } = client.startLogin({
    userIdentifier: name,
    password,
  });
  let list = end("Request to server", startLoginRequest);

  end = begin(2, "Waiting for the server…");
  const request = { name, message: startLoginRequest };
  const { ticket, message } = await post("/login/start", request, list);
  list = end("Response from server", message);
  list();

  end = begin(3, "Checking the server’s answer…");
  const login = client.finishLogin({ clientLoginState, loginResponse: message, password });
  if (!login) throw new Error("Wrong name or password.");
  list = end("Confirmation to server", login.finishLoginRequest);

  begin(4, "Confirming…");
  const confirmation = { ticket, message: login.finishLoginRequest };
  const confirmed = await post("/login/finish", confirmation, list);
  const keys = { ours: await fingerprint(login.sessionKey), theirs: confirmed.message };
  if (keys.ours !== keys.theirs)
    throw new Error("The server holds another key. Do not trust this connection.");
  tell({ kind: "loggedIn", name, keys });
}

/**
 * Announces a step, and gives the function that ends it. That gives the one that lists the step's
 * message, for when it has arrived.
 * @param {number} step
 * @param {string} text
 * @returns {(label: string, message: string) => () => void}
 */
function begin(step, text) {
  tell({ kind: "step", step, text });
  const start = performance.now();
  return (label, message) => {
    const ms = performance.now() - start;
    return () => tell({ kind: "message", label, bytes: message.length, ms });
  };
}
