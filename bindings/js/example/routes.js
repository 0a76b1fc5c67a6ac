// The server's side of OPAQUE.
import { join } from "node:path";

import { DmoprfError, ready, server } from "dmoprf";

import { checkName, checkNewName } from "./names.js";
import { fingerprint } from "./public/shared.js";
import { Refusal } from "./refusal.js";
import { Table } from "./store.js";
import { charge } from "./throttle.js";
import { Tickets } from "./tickets.js";

/** @typedef {(body: { name: string, ticket: string, message: string }) => object | Promise<object>} Route */

const NAME_TAKEN = "That name is taken. Choose another, or log in.";
// This shows that the name is taken, as registration does here. A site that hides who is registered
// logs the damage, and answers as for an unknown name.
const DAMAGED =
  "The server’s record for this name is damaged. Waiting will not help: ask the site’s operator to restore it.";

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

  /** @type {Tickets<{ name: string, keyId: string }>} */
  const registering = new Tickets();
  /** @type {Tickets<{ name: string, serverLoginState: string }>} */
  const loggingIn = new Tickets();

  /**
   * Registrations and logins share one count, and unknown names have one too.
   * @param {string} name
   */
  const attempt = (name) => {
    charge(attempts, name);
    return { serverSetup, userIdentifier: name, attemptAllowed: true };
  };

  /**
   * @param {string} name
   * @param {string} startLoginRequest
   */
  const startLogin = (name, startLoginRequest) => {
    const allowed = attempt(name);
    try {
      // Without a record, the answer looks the same, and the client fails as for a wrong password.
      const registrationRecord = registrations.get(name);
      return server.startLogin({ ...allowed, registrationRecord, startLoginRequest });
    } catch (error) {
      const refused = error instanceof DmoprfError && error.parameter === "registrationRecord";
      if (!refused && !(error instanceof SyntaxError)) throw error;
      // JSON's message would quote the record.
      console.error(`The record of ${JSON.stringify(name)}:`, refused ? error.message : "not JSON");
      throw new Refusal(500, DAMAGED);
    }
  };

  /** @type {Record<string, Route>} */
  const routes = {
    "/register/start"({ name, message }) {
      if (registrations.has(name)) throw new Refusal(409, NAME_TAKEN);
      checkNewName(name);
      const { registrationResponse, keyId } = fromClient("registrationRequest", () =>
        server.createRegistrationResponse({ ...attempt(name), registrationRequest: message }),
      );
      return { ticket: registering.issue({ name, keyId }), message: registrationResponse };
    },

    "/register/finish"({ ticket, message }) {
      const { name, keyId } = registering.redeem(ticket);
      const { registrationRecord } = fromClient("registrationRecord", () =>
        server.finishRegistration({
          serverSetup,
          userIdentifier: name,
          registrationRecord: message,
          keyId,
        }),
      );
      // Someone else may have finished since the start.
      if (!registrations.insert(name, registrationRecord)) throw new Refusal(409, NAME_TAKEN);
      return {};
    },

    "/login/start"({ name, message }) {
      checkName(name);
      const { serverLoginState, loginResponse } = fromClient("startLoginRequest", () =>
        startLogin(name, message),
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
