// A registration and a login, which this package and @serenity-kit/opaque both understand.
import assert from "node:assert/strict";

/** `start` and `finish` are further parameters for the client's two calls. */
export function register({ client, server }, { start = {}, finish = {} } = {}) {
  const user = { userIdentifier: "alice", password: "correct horse", attemptAllowed: true };
  const all = { ...user, serverSetup: server.createSetup() };
  Object.assign(all, client.startRegistration({ ...all, ...start }));
  Object.assign(all, server.createRegistrationResponse(all));
  Object.assign(all, client.finishRegistration({ ...all, ...finish }));
  Object.assign(all, server.finishRegistration?.(all));
  return { all, start, finish };
}

export function logIn({ client, server }, registered, time = (step, params) => step(params)) {
  const all = { ...registered.all };
  Object.assign(all, time(client.startLogin, { ...all, ...registered.start }));
  Object.assign(all, time(server.startLogin, all));
  Object.assign(all, time(client.finishLogin, { ...all, ...registered.finish }));
  assert.equal(server.finishLogin(all).sessionKey, all.sessionKey);
}
