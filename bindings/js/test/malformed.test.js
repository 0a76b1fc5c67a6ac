import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { client, linear, server, verifiable } from "dmoprf";

import { alice, logIn, refuses, register, stretching, toBytes, withGenerator } from "./support.js";

const registered = register(server.createSetup());
const login = logIn(registered);
const raw = { serverKey: linear.server.createKey(), tag: "t", input: "i", attemptAllowed: true };
Object.assign(raw, linear.client.blind(raw));
Object.assign(raw, linear.server.blindEvaluate(raw));
const uploaded = { ...registered, registrationRecord: registered.upload };
const retiring = {
  ...registered,
  serverSetup: server.activateKey(server.addKey(registered.serverSetup)),
};

/** Each call, with parameters that it accepts, the names of its texts, and those of its encodings. */
const CALLS = [
  [client.startRegistration, alice, ["userIdentifier", "password", "tenant"], []],
  [client.startLogin, alice, ["userIdentifier", "password", "tenant"], []],
  [
    client.finishRegistration,
    registered,
    ["password"],
    ["clientRegistrationState", "registrationResponse"],
  ],
  [client.finishLogin, login, ["password"], ["clientLoginState", "loginResponse"]],
  [server.createSetup, {}, ["tenant"], []],
  [(params) => server.getPublicKey(params.serverSetup), login, [], ["serverSetup"]],
  [(params) => server.getKeyIds(params.serverSetup), login, [], ["serverSetup"]],
  [(params) => server.addKey(params.serverSetup), login, [], ["serverSetup"]],
  [(params) => server.getRecordKeyId(params.registrationRecord), login, [], ["registrationRecord"]],
  [server.activateKey, retiring, [], ["serverSetup"]],
  [server.retireKey, retiring, [], ["serverSetup"]],
  [
    server.createRegistrationResponse,
    registered,
    ["userIdentifier"],
    ["serverSetup", "registrationRequest"],
  ],
  [server.finishRegistration, uploaded, ["userIdentifier"], ["serverSetup", "registrationRecord"]],
  [
    server.startLogin,
    login,
    ["userIdentifier"],
    ["serverSetup", "registrationRecord", "startLoginRequest"],
  ],
  [server.finishLogin, login, [], ["serverLoginState", "finishLoginRequest"]],
  [linear.client.blind, raw, ["tag", "input", "context"], []],
  [linear.client.finalize, raw, [], ["blindState", "response"]],
  [linear.server.blindEvaluate, raw, ["tag", "context"], ["serverKey", "request"]],
  [linear.server.evaluate, raw, ["tag", "input"], ["serverKey"]],
  [verifiable.client.blind, raw, ["tag", "input", "context"], []],
  [verifiable.server.publicKey, raw, ["tag"], ["serverKey"]],
];

const WRONG_TYPES = [
  ...[0, NaN, 1n, true, Symbol(), {}, [], ["a"], () => "a", new String("a"), Object.create(null)],
  ...[new ArrayBuffer(1), new Uint16Array(1), new DataView(new ArrayBuffer(1))],
];

test("every parameter refuses every wrong type and size by name, and the call still works", () => {
  for (const [call, params, texts, encodings] of CALLS) {
    const check = (name, value, message) =>
      refuses(() => call({ ...params, [name]: value }), "invalid-argument", name, message);
    for (const name of [...texts, ...encodings]) {
      for (const value of WRONG_TYPES) check(name, value, /expected a string/);
      check(name, "A".repeat(2 ** 28), /longer than the limit/);
      if (call === server.startLogin && name === "registrationRecord") continue;
      check(name, null, /got null/);
      if (name in params) check(name, undefined, /got undefined/);
    }
    for (const name of texts.filter((name) => name !== "tenant")) {
      check(name, "\u00e9".repeat(32_768), /limit of 65535 bytes/);
      check(name, "a\ud800", /surrogate/);
      check(name, new Uint8Array(65_536));
    }
    for (const name of encodings) {
      const good = params[name];
      const resized = (bytes) => Buffer.from(bytes).toString("base64url");
      for (const value of [`${good}=`, `${good}\n`, `+${good.slice(1)}`, "\u00e9\u00e9"])
        check(name, value, /base64url/);
      check(name, "", /cut short/);
      check(name, "AAAAAAAAAAAA", /no darkmatter-oprf/);
      check(name, resized(toBytes(good).subarray(0, -1)), /cut short/);
      check(name, resized([...toBytes(good), 0]), /extra bytes/);
      check(name, name === "blindState" ? raw.response : raw.blindState, /mix-up/);
    }
    assert(call(params));
  }
});

test("parameters come in an object", () => {
  for (const params of [undefined, null, "password", 1]) {
    refuses(() => client.startLogin(params), "invalid-argument", "params", /object/);
  }
});

test("an array that has been transferred is refused by name", () => {
  const input = new Uint8Array(4);
  structuredClone(input, { transfer: [input.buffer] });
  refuses(() => linear.client.blind({ ...raw, input }), "invalid-argument", "input", /detached/);
});

test("an altered message never traps, even with its checksum made right", () => {
  for (const [call, params, , encodings] of CALLS) {
    for (const name of encodings) {
      const good = toBytes(params[name]);
      const early = Array.from({ length: 20 }, (_, i) => Math.floor((i / 20) ** 3 * good.length));
      // ML-KEM's key and ciphertext come last.
      const late = [17, 100, 600, 1100].map((back) => good.length - back).filter((at) => at > 0);
      for (const [step, at] of [...early, ...late].entries()) {
        const bytes = Buffer.from(good);
        bytes[at] ^= 1 << (step % 3);
        const checksum = createHash("sha256").update(bytes.subarray(0, -16)).digest();
        if (name !== "request" && name !== "response")
          checksum.copy(bytes, bytes.length - 16, 0, 16);
        try {
          call({ ...params, [name]: bytes.toString("base64url") });
        } catch (error) {
          assert.equal(error.name, "DmoprfError", `${name}, step ${step}: ${error}`);
        }
      }
    }
    assert(call(params));
  }
});

test("key stretching that is unknown, out of range or too large to allocate", () => {
  const start = (keyStretching) => () => client.startLogin({ ...alice, keyStretching });
  const numbers = [-1, 1.5, "64", null, undefined, NaN, 2 ** 32 + 64].map((memory) =>
    stretching(memory),
  );
  const ranges = [stretching(7), stretching(64, 0), stretching(64, 1, 256), stretching(2 ** 22)];
  for (const choice of [...WRONG_TYPES, null, "fast", "constructor", ...numbers, ...ranges]) {
    refuses(start(choice), "invalid-argument", "keyStretching");
  }
  refuses(start(stretching(2 ** 21)), "out-of-memory", "keyStretching");
  assert(logIn(registered).finished);
});

test("a tenant with other characters", () => {
  for (const tenant of ["", "my shop", "a".repeat(65)]) {
    refuses(() => server.createSetup({ tenant }), "invalid-argument", "tenant", /1 to 64/);
  }
});

test("a broken generator gives an error, not a key", () => {
  withGenerator(undefined, () =>
    refuses(server.createSetup, "unsupported", undefined, /getRandomValues/),
  );
  assert(server.createSetup());
});
