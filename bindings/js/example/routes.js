// The server's side of OPAQUE.
import { join } from "node:path";

import { DmoprfError, ready, server } from "dmoprf";

import { canonicalName, fingerprint } from "./public/shared.js";
import { Refusal } from "./refusal.js";
import { Table } from "./store.js";
import { charge } from "./throttle.js";
import { Tickets } from "./tickets.js";

/** @typedef {(body: { name: string, ticket: string, message: string }) => object | Promise<object>} Route */

const NAME_TAKEN = "That name is taken. Choose another, or log in.";

/**
 * @param {string} folder
 * @returns {Promise<Map<string, Route>>}
 */
export async function openRoutes(folder) {
  await ready;
  /** @type {Table<string>} */
  const registrations = new Table(join(folder, "registrations"));
  const attempts = new Table(join(folder, "attempts"));
  /** @type {Table<string>} */
  const secrets = new Table(join(folder, "secrets"));
  if (registrations.isEmpty()) secrets.insert("setup", server.createSetup());
  const serverSetup = secrets.get("setup");
  if (!serverSetup)
    throw new Error(`${folder} has registrations but no setup: restore its folder "secrets"`);

  /** @type {Tickets<string>} */
  const registering = new Tickets();
  /** @type {Tickets<{ name: string, serverLoginState: string }>} */
  const loggingIn = new Tickets();

  /**
   * Registrations and logins share one count, and unknown names have one too.
   * @param {string} name
   */
  const attempt = (name) => {
    if (name !== canonicalName(name) || !/^[^\p{Control}\p{Surrogate}]{1,64}$/u.test(name)) {
      throw new Refusal(
        400,
        "A name takes 1 to 64 characters, in lower case and without spaces around them.",
      );
    }
    const wait = charge(attempts, name);
    if (wait === Infinity)
      throw new Refusal(403, "This name has used up all of its attempts. Waiting will not help.");
    if (wait > 0)
      throw new Refusal(429, "Too many attempts for this name.", { "Retry-After": String(wait) });
    return { serverSetup, userIdentifier: name, attemptAllowed: wait === 0 };
  };

  /** @type {Record<string, Route>} */
  const routes = {
    "/register/start"({ name, message }) {
      if (registrations.get(name)) throw new Refusal(409, NAME_TAKEN);
      const { registrationResponse } = fromClient("registrationRequest", () =>
        server.createRegistrationResponse({ ...attempt(name), registrationRequest: message }),
      );
      return { ticket: registering.issue(name), message: registrationResponse };
    },

    "/register/finish"({ ticket, message }) {
      const name = registering.redeem(ticket);
      const { registrationRecord } = fromClient("registrationRecord", () =>
        server.finishRegistration({
          serverSetup,
          userIdentifier: name,
          registrationRecord: message,
        }),
      );
      // Someone else may have finished since the start.
      if (!registrations.insert(name, registrationRecord)) throw new Refusal(409, NAME_TAKEN);
      return {};
    },

    "/login/start"({ name, message }) {
      // Without a record, the answer looks the same, and the client fails as for a wrong password.
      const registrationRecord = registrations.get(name);
      const { serverLoginState, loginResponse } = fromClient("startLoginRequest", () =>
        server.startLogin({ ...attempt(name), registrationRecord, startLoginRequest: message }),
      );
      return { ticket: loggingIn.issue({ name, serverLoginState }), message: loginResponse };
    },

    async "/login/finish"({ ticket, message }) {
      const { name, serverLoginState } = loggingIn.redeem(ticket);
      const { sessionKey } = fromClient("finishLoginRequest", () =>
        server.finishLogin({ serverLoginState, finishLoginRequest: message }),
      );
      // Only now is the user logged in: start your session here, for the ticket's name.
      // If passwords can change, first check that the record is still the one that began the login.
      return { name, message: await fingerprint(sessionKey) };
    },
  };
  return new Map(Object.entries(routes));
}

/**
 * Tells the client of a fault in its own message, but of none in the setup or a stored record.
 * @template Result
 * @param {string} parameter
 * @param {() => Result} step
 * @returns {Result}
 */
function fromClient(parameter, step) {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof DmoprfError)) throw error;
    if (error.code === "login-failed") throw new Refusal(403, "Wrong name or password.");
    throw error.parameter === parameter ? new Refusal(400, error.message) : error;
  }
}
