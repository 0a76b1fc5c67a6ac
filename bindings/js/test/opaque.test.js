import assert from "node:assert/strict";
import { test } from "node:test";

import { client, server } from "dmoprf";

import { alice, logIn, refuses, register, stretching, toBytes } from "./support.js";

const serverSetup = server.createSetup();
const registered = register(serverSetup);

test("each login gives both sides a new session key, and the client its export key", () => {
  const logins = [logIn(registered), logIn(registered, { ...alice, password: "cafe\u0301" })];
  for (const login of logins) {
    assert.deepEqual(server.finishLogin(login), { sessionKey: login.sessionKey });
    assert.equal(toBytes(login.sessionKey).length, 64);
    assert.equal(login.exportKey, registered.exportKey);
    assert.equal(login.serverStaticPublicKey, server.getPublicKey(serverSetup));
  }
  assert.equal(registered.serverStaticPublicKey, server.getPublicKey(serverSetup));
  assert.notEqual(logins[0].sessionKey, logins[1].sessionKey);
});

test("a wrong password and an unknown user both give undefined", () => {
  const wrong = logIn(registered, { ...alice, password: "cafe" });
  assert.equal(wrong.finished, undefined);
  for (const registrationRecord of [null, undefined]) {
    const unknown = logIn({ serverSetup, registrationRecord });
    assert.equal(unknown.finished, undefined);
    assert.equal(unknown.loginResponse.length, wrong.loginResponse.length);
  }
});

test("the server refuses another login's confirmation", () => {
  const [{ serverLoginState }, { finishLoginRequest }] = [logIn(registered), logIn(registered)];
  refuses(() => server.finishLogin({ serverLoginState, finishLoginRequest }), "login-failed");
});

test("the proof ties a request to its name and tenant", () => {
  const other = [
    { userIdentifier: "Alice" },
    { serverSetup: server.createSetup({ tenant: "shop" }) },
  ];
  const login = { ...logIn(registered), registrationRecord: null };
  for (const change of other) {
    const answer = () => server.createRegistrationResponse({ ...registered, ...change });
    refuses(answer, "proof-refused", "registrationRequest", /userIdentifier and tenant/);
    refuses(() => server.startLogin({ ...login, ...change }), "proof-refused", "startLoginRequest");
  }
});

test("a record serves one name and one setup, and only after the server's last step", () => {
  const bob = { ...alice, userIdentifier: "bob" };
  for (const [call, message] of [
    [() => logIn(registered, bob), /another userIdentifier or serverSetup/],
    [() => logIn({ ...registered, serverSetup: server.createSetup() }), /another userIdentifier/],
    [() => logIn({ serverSetup, registrationRecord: registered.upload }), /registration upload/],
  ]) {
    refuses(call, "invalid-argument", "registrationRecord", message);
  }
});

test("nothing is evaluated unless the rate limiter said true", () => {
  const calls = [
    [server.createRegistrationResponse, registered],
    [server.startLogin, logIn(registered)],
  ];
  for (const [call, params] of calls) {
    refuses(() => call({ ...params, attemptAllowed: false }), "throttled");
    for (const attemptAllowed of [undefined, 1, "true", Promise.resolve(true), () => true]) {
      const unsure = () => call({ ...params, attemptAllowed });
      refuses(unsure, "invalid-argument", "attemptAllowed", /rate limiter/);
    }
  }
});

test("each choice of key stretching has its documented costs, which the login must repeat", () => {
  for (const [keyStretching, same] of [
    [undefined, stretching(19 * 1024, 2, 1)],
    ["default", undefined],
    ["memory-constrained", stretching(65536, 3, 4)],
  ]) {
    const stored = register(serverSetup, { ...alice, keyStretching });
    assert.equal(logIn(stored, { ...alice, keyStretching: same }).exportKey, stored.exportKey);
    assert.equal(logIn(stored).finished, undefined);
  }
});

test("a registration ends with the password that began it", () => {
  const finish = () => client.finishRegistration({ ...registered, password: "other" });
  refuses(finish, "invalid-argument", "password", /began this registration/);
});

test("classical options that would have no effect are refused", () => {
  const login = logIn(registered);
  for (const [call, params] of [
    [client.finishRegistration, registered],
    [client.finishLogin, login],
  ]) {
    for (const [name, value] of [
      ["keyStretching", "rfc-recommended"],
      ["identifiers", {}],
    ]) {
      refuses(() => call({ ...params, [name]: value }), "invalid-argument", name);
    }
  }
});

const rotate = (setup) => server.activateKey(server.addKey(setup));

test("a record logs in through rotations until its key is retired, and then looks unknown", () => {
  const rotated = rotate(rotate(serverSetup));
  const ids = server.getKeyIds(rotated);
  assert.deepEqual([new Set(ids).size, ids[1]], [3, registered.keyId]);
  assert.equal(server.getRecordKeyId(registered.registrationRecord), ids[1]);
  assert.equal(server.getPublicKey(rotated), server.getPublicKey(serverSetup));
  assert.equal(logIn({ ...registered, serverSetup: rotated }).exportKey, registered.exportKey);

  const again = register(rotated);
  assert.equal(server.getRecordKeyId(again.registrationRecord), ids[0]);
  const retired = server.retireKey({ serverSetup: rotated, keyId: ids[1] });
  assert.deepEqual(server.getKeyIds(retired), [ids[0], ids[2]]);
  assert.equal(logIn({ ...again, serverSetup: retired }).exportKey, again.exportKey);
  const [left, unknown] = [registered, {}].map((user) => logIn({ ...user, serverSetup: retired }));
  assert.equal(left.finished, undefined);
  assert.equal(left.loginResponse.length, unknown.loginResponse.length);
});

test("a rotation between the steps of a registration loses no user", () => {
  const rotated = rotate(serverSetup);
  const late = { ...registered, serverSetup: rotated, registrationRecord: registered.upload };
  const finish = (change) => () => server.finishRegistration({ ...late, ...change });
  assert.equal(finish({})().registrationRecord, registered.registrationRecord);
  refuses(finish({ keyId: undefined }), "invalid-argument", "keyId", /several keys/);
  refuses(finish({ serverSetup: server.retireKey(late) }), "invalid-argument", "keyId", /no key/);
});

test("a machine may lag by one step of a rotation, and says so at two", () => {
  const added = server.addKey(serverSetup);
  const activated = server.activateKey(added);
  const finishAt = (serverSetup, made, keyId) =>
    server.finishRegistration({ ...made, serverSetup, registrationRecord: made.upload, keyId });

  const early = register(added.serverSetup);
  const stored = { ...early, ...finishAt(serverSetup, early), serverSetup };
  assert.equal(logIn(stored).exportKey, early.exportKey);

  const made = register(activated);
  assert.equal(made.keyId, added.keyId);
  refuses(() => finishAt(added.serverSetup, made), "invalid-argument", "keyId", /several keys/);
  const record = finishAt(added.serverSetup, made, made.keyId);
  for (const serverSetup of [added.serverSetup, activated]) {
    assert.equal(logIn({ ...made, ...record, serverSetup }).exportKey, made.exportKey);
  }

  const missed = new RegExp(`out of date: it never held the key ${added.keyId}`);
  refuses(() => logIn({ ...made, serverSetup }), "invalid-argument", "registrationRecord", missed);
  const unheld = { ...added, serverSetup };
  refuses(() => server.activateKey(unheld), "invalid-argument", "keyId", /has no key/);
});

test("only an inactive key can be retired", () => {
  for (const [keyId, message] of [
    [registered.keyId, /activate another/],
    ["0".repeat(16), /has no key 0{16}/],
    ["0", /16 hex digits/],
    [undefined, /expected a string/],
  ]) {
    refuses(() => server.retireKey({ serverSetup, keyId }), "invalid-argument", "keyId", message);
  }
});
