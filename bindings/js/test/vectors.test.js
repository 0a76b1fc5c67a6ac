// The Rust tests' own vectors. Every byte of every message and proof must agree with native code.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { client, linear, server, verifiable } from "dmoprf";

import { alice, fromHex, logIn, read, refuses, toBytes, withGenerator } from "./support.js";

const json = (path) => JSON.parse(read(path));
const hex = (text) => Buffer.from(text, "hex");
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const stuck = (byte, call) => withGenerator((bytes) => bytes.fill(byte), call);
const keyOf = (seed) =>
  withGenerator((bytes) => bytes.set(seed.subarray(0, bytes.length)), linear.server.createKey);
const shop = { ...alice, tenant: "shop" };

test("the PRF's vectors, in the clear and blind", () => {
  const vectors = json("oprf-core/tests/vectors/prf-v1.json");
  assert(vectors.length > 0);
  for (const { seed, tag, input, output } of vectors) {
    const query = {
      serverKey: keyOf(hex(seed)),
      tag: hex(tag),
      input: hex(input),
      attemptAllowed: true,
    };
    const blinded = linear.client.blind(query);
    const answered = linear.server.blindEvaluate({ ...query, ...blinded });
    assert.equal(linear.client.finalize({ ...blinded, ...answered }).output, fromHex(output));
    assert.equal(linear.server.evaluate(query).output, fromHex(output));
  }
});

test("the linear suite's messages", () => {
  const folder = "oprf-server/linear/tests/suite/fixtures";
  const vectors = json(`${folder}/linear-v1.json`).filter(({ queries }) => queries.length === 1);
  const made = vectors.map(({ queries: [{ tag, input }], ...vector }) => {
    const [serverKey, [byte]] = [keyOf(hex(vector.seed)), hex(vector.random_byte)];
    const query = { serverKey, tag: hex(tag), input: hex(input), context: hex(vector.context) };
    const { blindState, request } = stuck(byte, () => linear.client.blind(query));
    const { response } = stuck(byte, () =>
      linear.server.blindEvaluate({ ...query, request, attemptAllowed: true }),
    );
    assert.equal(blindState, fromHex(vector.state));
    assert.equal(sha256(toBytes(request).subarray(48_048)), vector.proof_sha256);
    assert.equal(sha256(toBytes(response)), vector.response_sha256);
    assert.equal(
      linear.client.finalize({ blindState, response }).output,
      fromHex(vector.outputs[0]),
    );
    return { blindState, request };
  });
  assert(toBytes(made[0].request).equals(read(`${folder}/request-v1.bin`)));
  const response = read(`${folder}/response-v1.bin`).toString("base64url");
  const { output } = linear.client.finalize({ blindState: made[0].blindState, response });
  assert.equal(output, fromHex(vectors[0].outputs[0]));
});

test("the verifiable messages", () => {
  const vectors = json("oprf-server/linear/tests/suite/fixtures/verifiable-v1.json");
  assert(vectors.length > 0);
  for (const vector of vectors) {
    const [serverKey, [byte]] = [keyOf(hex(vector.seed)), hex(vector.random_byte)];
    const queries = vector.queries.map(({ tag, input }) => ({ tag: hex(tag), input: hex(input) }));
    const tags = queries.map(({ tag }) => tag);
    const all = { serverKey, queries, tags, context: hex(vector.context), attemptAllowed: true };
    const publicKeys = tags.map((tag) => verifiable.server.publicKey({ serverKey, tag }));
    const { blindState, request } = stuck(byte, () => verifiable.client.batchBlind(all));
    const { response } = stuck(byte, () =>
      verifiable.server.batchBlindEvaluate({ ...all, request }),
    );
    assert.deepEqual(publicKeys, vector.public_keys);
    assert.equal(sha256(toBytes(response)), vector.response_sha256);
    const { outputs } = verifiable.client.batchFinalize({ blindState, response, publicKeys });
    assert.deepEqual(outputs, vector.outputs.map(fromHex));
  }
});

test("OPAQUE's messages, states and keys", () => {
  const serverSetup = stuck(1, () => server.createSetup(shop));
  const all = {
    serverSetup,
    userIdentifier: "alice",
    password: alice.password,
    attemptAllowed: true,
  };
  const step = (byte, call, params = all) =>
    Object.assign(
      all,
      stuck(byte, () => call(params)),
    );
  step(2, client.startRegistration, shop);
  step(3, server.createRegistrationResponse);
  step(4, client.finishRegistration);
  step(0, server.finishRegistration);
  step(5, client.startLogin, shop);
  step(6, server.startLogin);
  step(7, client.finishLogin);

  const whole = (encoded) => toBytes(encoded).toString("hex");
  assert.deepEqual(json("oprf-client/fixtures/opaque-linear-v1.json"), {
    server: whole(serverSetup),
    registration_request_sha256: sha256(toBytes(all.registrationRequest)),
    registration_response_sha256: sha256(toBytes(all.registrationResponse)),
    registration: whole(all.registrationRecord),
    client_login: whole(all.clientLoginState),
    login_request_sha256: sha256(toBytes(all.startLoginRequest)),
    login_response_sha256: sha256(toBytes(all.loginResponse)),
    server_login: whole(all.serverLoginState),
    login_confirmation: whole(all.finishLoginRequest),
    session_key: whole(all.sessionKey),
    export_key: whole(all.exportKey),
  });
  assert.equal(server.finishLogin(all).sessionKey, all.sessionKey);
});

test("a stored registration logs in with its export key, and a TFHE device is told why not", () => {
  const fixture = json("oprf-client/fixtures/opaque-v1.json");
  const keys = [hex(fixture.server), toBytes(keyOf(Buffer.alloc(32, 1)))];
  const serverSetup = Buffer.concat(keys).toString("base64url");
  const login = logIn({ serverSetup, registrationRecord: fromHex(fixture.registration) }, shop);
  assert.equal(login.exportKey, fromHex(fixture.export_key));

  const tfhe = () =>
    server.startLogin({ ...login, startLoginRequest: fromHex(fixture.login_request) });
  refuses(tfhe, "invalid-argument", "startLoginRequest", /tfhe suite/i);
});
