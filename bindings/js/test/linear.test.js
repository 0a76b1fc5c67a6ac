import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { linear } from "dmoprf";

import { refuses } from "./support.js";

const query = {
  serverKey: linear.server.createKey(),
  tag: "alice",
  input: "\u00e9",
  context: "login",
};
const evaluate = (params) =>
  linear.server.blindEvaluate({ ...query, attemptAllowed: true, ...params });

test("a blind round gives the plain PRF's output", () => {
  const blinded = linear.client.blind(query);
  const result = linear.client.finalize({ ...blinded, ...evaluate(blinded) });
  assert.deepEqual(result, linear.server.evaluate(query));
  assert.notEqual(linear.client.blind(query).request, blinded.request);
  assert.notEqual(linear.server.createKey(), query.serverKey);
});

test("a string is its UTF-8, in any kind of Uint8Array", () => {
  const view = Uint8Array.of(0, 0xc3, 0xa9, 0).subarray(1, 3);
  for (const input of [view, Buffer.from("\u00e9"), runInNewContext("Uint8Array.of(0xc3, 0xa9)")]) {
    assert.deepEqual(linear.server.evaluate({ ...query, input }), linear.server.evaluate(query));
  }
});

test("the server needs the client's tag and context, and its rate limiter's consent", () => {
  const { request } = linear.client.blind(query);
  for (const change of [{ tag: "bob" }, { context: undefined }]) {
    refuses(() => evaluate({ request, ...change }), "proof-refused", "request");
  }
  refuses(() => evaluate({ request, attemptAllowed: false }), "throttled");
  refuses(
    () => evaluate({ request, attemptAllowed: undefined }),
    "invalid-argument",
    "attemptAllowed",
  );
});

test("a request without its proof is refused", () => {
  const bytes = Buffer.from(linear.client.blind(query).request, "base64url");
  const request = Buffer.concat([bytes.subarray(0, 48_042), Buffer.alloc(6)]).toString("base64url");
  refuses(() => evaluate({ request }), "proof-refused", "request");
});

test("a response belongs to one request", () => {
  const mixed = { ...linear.client.blind(query), ...evaluate(linear.client.blind(query)) };
  refuses(() => linear.client.finalize(mixed), "invalid-argument", "response", /another request/);
});

test("the longest tag, input and context pass", () => {
  const long = {
    ...query,
    tag: "t".repeat(65_535),
    input: new Uint8Array(65_535),
    context: "c".repeat(65_535),
  };
  const blinded = linear.client.blind(long);
  const result = linear.client.finalize({ ...blinded, ...evaluate({ ...long, ...blinded }) });
  assert.deepEqual(result, linear.server.evaluate(long));
});
