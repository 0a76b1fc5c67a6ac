// The server and the `yours.js` that docs/guide/opaque-migration.md describes, for one browser.
import assert from "node:assert/strict";
import { hkdfSync, randomBytes } from "node:crypto";

import * as classical from "@serenity-kit/opaque";
import { server } from "dmoprf";

export class Site {
  /** Each route that was called, with the length of its answer. */
  log = [];
  attempts = 0;
  broken;
  #pending;
  #session;

  constructor(setups, users) {
    Object.assign(this, { setups, users });
  }

  answer(route, body) {
    assert.notEqual(route, this.broken, "the server is down");
    const [, kind, step] = route.split("/");
    const answer =
      kind === "move"
        ? this.#move(step, body)
        : this.#logIn(kind === "login" ? "hybrid" : kind, step, body);
    this.log.push([route, JSON.stringify(answer).length]);
    return answer;
  }

  #logIn(kind, step, body) {
    const library = { hybrid: server, classical: classical.server }[kind];
    if (step === "finish") {
      library.finishLogin({ ...body, serverLoginState: this.#pending.serverLoginState });
      const { userIdentifier, registrationRecord } = this.#pending;
      assert.equal(this.users[userIdentifier][kind], registrationRecord, "it has changed");
      this.#session = this.#pending;
      return { sealedKey: this.users[this.#session.userIdentifier].sealedKey };
    }
    const { userIdentifier, startLoginRequest } = body;
    const registrationRecord = this.users[userIdentifier]?.[kind];
    const { serverLoginState, loginResponse } = library.startLogin({
      serverSetup: this.setups[kind],
      userIdentifier,
      registrationRecord,
      startLoginRequest,
      attemptAllowed: this.#charge(),
    });
    this.#pending = { kind, userIdentifier, registrationRecord, serverLoginState };
    return { loginResponse };
  }

  #move(step, body) {
    const { kind, userIdentifier, registrationRecord } = this.#session;
    assert.deepEqual(
      [kind, this.users[userIdentifier].classical],
      ["classical", registrationRecord],
    );
    const params = { ...body, serverSetup: this.setups.hybrid, userIdentifier };
    if (step === "start")
      return server.createRegistrationResponse({ ...params, attemptAllowed: this.#charge() });
    this.users[userIdentifier] = {
      hybrid: server.finishRegistration(params).registrationRecord,
      sealedKey: body.sealedKey,
    };
    return {};
  }

  #charge() {
    return ++this.attempts <= 30;
  }
}

let current;
export const use = (site) => (current = site);
export const post = async (route, body) => current.answer(route, body);

const aesKey = (exportKey) =>
  crypto.subtle.importKey(
    "raw",
    hkdfSync("sha256", exportKey, "", "data key", 32),
    "AES-GCM",
    false,
    ["encrypt", "decrypt"],
  );

export async function seal(exportKey, text) {
  const iv = randomBytes(12);
  const sealed = await crypto.subtle.encrypt(
    { name: "AES-GCM", iv },
    await aesKey(exportKey),
    Buffer.from(text),
  );
  return Buffer.concat([iv, Buffer.from(sealed)]).toString("base64url");
}

export async function unseal(exportKey, sealed) {
  const bytes = Buffer.from(sealed, "base64url");
  const cipher = { name: "AES-GCM", iv: bytes.subarray(0, 12) };
  return Buffer.from(
    await crypto.subtle.decrypt(cipher, await aesKey(exportKey), bytes.subarray(12)),
  ).toString();
}
