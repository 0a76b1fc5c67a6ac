import assert from "node:assert/strict";
import { test } from "node:test";

import { linear, verifiable } from "dmoprf";

import { refuses, toBytes } from "./support.js";

const { client, server } = verifiable;
const query = { serverKey: server.createKey(), tag: "pins", input: "2580", context: "unlock" };
const publicKey = server.publicKey(query);

function answered(params) {
  const blinded = client.blind(params);
  return { ...blinded, ...server.blindEvaluate({ ...params, ...blinded, attemptAllowed: true }) };
}
const honest = { ...answered(query), publicKey };
const rejected = (change, message) =>
  refuses(
    () => client.finalize({ ...honest, ...change }),
    "response-rejected",
    "response",
    message,
  );

test("a verified round gives the linear suite's output", () => {
  assert.deepEqual(client.finalize(honest), linear.server.evaluate(query));
  assert.match(publicKey, /^[0-9a-f]{64}$/);
});

test("another key, tag or request is rejected", () => {
  rejected(answered({ ...query, serverKey: server.createKey() }), RegExp(`not ${publicKey}`));
  rejected({ publicKey: server.publicKey({ ...query, tag: "other" }) }, /under the public key/);
  rejected({ blindState: client.blind(query).blindState }, /another request/);
});

test("a response that is altered anywhere gives no output", () => {
  const bytes = toBytes(honest.response);
  // Past the header, the binding and the count.
  for (let at = 42; at < bytes.length; at += 14_009) {
    const altered = Buffer.from(bytes);
    altered[at] ^= 0x80;
    rejected({ response: altered.toString("base64url") });
  }
});

test("no state or response passes for one without a proof", () => {
  const plain = linear.server.blindEvaluate({ ...query, ...honest, attemptAllowed: true });
  refuses(() => client.finalize({ ...honest, ...plain }), "invalid-argument", "response");
  refuses(() => linear.client.finalize({ ...honest, ...plain }), "invalid-argument", "blindState");
});

test("the server needs the client's tag, and its rate limiter's consent", () => {
  const params = { ...query, ...honest, tags: [query.tag], attemptAllowed: true };
  for (const call of [server.blindEvaluate, server.batchBlindEvaluate]) {
    refuses(() => call({ ...params, tag: "x", tags: ["x"] }), "proof-refused", "request");
    refuses(() => call({ ...params, attemptAllowed: false }), "throttled");
  }
});

test("a batch keeps its order, with the shortest and the longest of values", () => {
  const queries = [
    { tag: "", input: new Uint8Array(65_535) },
    { tag: "t".repeat(65_535), input: "" },
    query,
  ];
  const common = { serverKey: query.serverKey, context: "c".repeat(65_535), attemptAllowed: true };
  const tags = queries.map(({ tag }) => tag);
  const publicKeys = tags.map((tag) => server.publicKey({ ...common, tag }));
  const blinded = client.batchBlind({ ...common, queries });
  const done = { ...blinded, ...server.batchBlindEvaluate({ ...common, ...blinded, tags }) };
  assert.deepEqual(
    client.batchFinalize({ ...done, publicKeys }).outputs,
    queries.map((each) => server.evaluate({ ...common, ...each }).output),
  );

  const finalize = (keys) => () => client.batchFinalize({ ...done, publicKeys: keys });
  refuses(finalize(publicKeys.toReversed()), "response-rejected", "response");
  refuses(finalize(publicKeys.slice(1)), "invalid-argument", "publicKeys", /for each input/);
});

test("a bad list or public key is refused by name", () => {
  for (const [queries, parameter, message] of [
    ["ab", "queries", /an array/],
    [[], "queries", /1 to 256/],
    [Array(257).fill(query), "queries", /1 to 256/],
    [[query, null], "queries[1]", /an object/],
    [[{ tag: "t" }], "input", /got undefined/],
  ]) {
    refuses(() => client.batchBlind({ queries }), "invalid-argument", parameter, message);
  }
  for (const key of [undefined, "", publicKey.slice(2), toBytes(publicKey)]) {
    refuses(() => client.finalize({ ...honest, publicKey: key }), "invalid-argument", "publicKey");
  }
});
