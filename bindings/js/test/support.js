import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { client, DmoprfError, ready, server } from "dmoprf";

await ready;

/** These files run as a copy, beside the installed tarball. */
export const repository =
  process.env.DMOPRF_REPOSITORY ?? fileURLToPath(new URL("../../..", import.meta.url));

/** The path of a program, which is given by its path or by its name in PATH. */
export function locate(program) {
  const folders = process.env.PATH.split(delimiter);
  return folders.map((folder) => resolve(folder, program)).find(existsSync);
}

/** `test`, for what runs these programs. It skips a test that lacks one, unless CI is set. */
export function testWith(...programs) {
  const missing = programs.find((program) => !locate(program));
  const skip = Boolean(missing) && !process.env.CI && `needs ${missing}`;
  return (name, body) => test(name, { skip, timeout: 600_000 }, body);
}

export const browserProgram = process.env.CHROMIUM ?? "chromium";

export const read = (path) => readFileSync(join(repository, path));
export const fromHex = (hex) => Buffer.from(hex, "hex").toString("base64url");
export const toBytes = (encoded) => Buffer.from(encoded, "base64url");

export const stretching = (memory, iterations = 1, parallelism = 1) => ({
  "argon2id-custom": { memory, iterations, parallelism },
});
export const alice = {
  userIdentifier: "alice",
  password: "caf\u00e9",
  keyStretching: stretching(64),
};

/** Gives every value of a registration, with the server's record as `registrationRecord`. */
export function register(serverSetup, user = alice) {
  const { userIdentifier, password } = user;
  const common = { serverSetup, userIdentifier, password, attemptAllowed: true };
  const started = client.startRegistration(user);
  const answered = server.createRegistrationResponse({ ...common, ...started });
  const finished = client.finishRegistration({ password, ...started, ...answered });
  const stored = server.finishRegistration({ ...common, ...answered, ...finished });
  return {
    ...common,
    ...started,
    ...answered,
    ...finished,
    upload: finished.registrationRecord,
    ...stored,
  };
}

/** Gives every value of a login up to the client's last step, which is `finished`. */
export function logIn({ serverSetup, registrationRecord }, user = alice) {
  const { userIdentifier, password } = user;
  const common = {
    serverSetup,
    registrationRecord,
    userIdentifier,
    password,
    attemptAllowed: true,
  };
  const started = client.startLogin(user);
  const answered = server.startLogin({ ...common, ...started });
  const finished = client.finishLogin({ password, ...started, ...answered });
  return { ...common, ...started, ...answered, ...finished, finished };
}

/** A registration and a login. Tests run it on other platforms, from its source text. */
export async function round({ ready, client, server }) {
  await ready;
  const user = { userIdentifier: "alice", password: "pw" };
  const all = { ...user, serverSetup: server.createSetup(), attemptAllowed: true };
  const steps = [
    client.startRegistration,
    server.createRegistrationResponse,
    client.finishRegistration,
  ];
  steps.push(server.finishRegistration, client.startLogin, server.startLogin, client.finishLogin);
  for (const step of steps) Object.assign(all, step(all));
  return server.finishLogin(all).sessionKey === all.sessionKey ? "same keys" : "other keys";
}

export function refuses(call, code, parameter, message = /./) {
  assert.throws(call, (error) => {
    assert(error instanceof DmoprfError, error);
    assert.deepEqual([error.code, error.parameter], [code, parameter], error.message);
    assert.match(error.message, message);
    assert(error.message.startsWith(parameter ?? ""));
    return true;
  });
}

/** Runs `call` while the platform's generator is `generate`. */
export function withGenerator(generate, call) {
  crypto.getRandomValues = generate;
  try {
    return call();
  } finally {
    delete crypto.getRandomValues;
  }
}
