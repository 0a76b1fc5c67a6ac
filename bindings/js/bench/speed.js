// Times the package, the same Rust built natively, and @serenity-kit/opaque, in alternating rounds.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

import classical from "@serenity-kit/opaque";
import * as dmoprf from "dmoprf";

import { target } from "../scripts/paths.js";
import { logIn, register } from "./login.js";

const WARM_UP = 10;
const rounds = Number(process.argv[2] ?? 100);

/** Each step, and the most that it may take against native code. */
const STEPS = [
  ["linear.client.blind", 4],
  ["linear.server.blindEvaluate", 4],
  ["linear.client.finalize"],
  ["client.startLogin"],
  ["server.startLogin", 4],
  ["client.finishLogin"],
  ["verifiable.server.blindEvaluate"],
  ["verifiable.client.finalize"],
];

function laps(round) {
  const times = [];
  round((step, params) => {
    const start = performance.now();
    const result = step(params);
    times.push(performance.now() - start);
    return result;
  });
  return times;
}

function evaluate(time) {
  const { client, server } = dmoprf.linear;
  const query = { serverKey: server.createKey(), tag: "alice", input: "correct horse" };
  const blinded = time(client.blind, query);
  const answered = time(server.blindEvaluate, { ...query, ...blinded, attemptAllowed: true });
  assert.deepEqual(time(client.finalize, { ...blinded, ...answered }), server.evaluate(query));
}

function evaluateWithProof(time) {
  const { client, server } = dmoprf.verifiable;
  const query = { serverKey: server.createKey(), tag: "alice", input: "correct horse" };
  const blinded = { ...client.blind(query), publicKey: server.publicKey(query) };
  const answered = time(server.blindEvaluate, { ...query, ...blinded, attemptAllowed: true });
  const expected = server.evaluate(query);
  assert.deepEqual(time(client.finalize, { ...blinded, ...answered }), expected);
}

const peer = spawn(join(target, "release/dmoprf-native-bench"), { stdio: ["pipe", "pipe", 2] });
const answers = createInterface(peer.stdout)[Symbol.asyncIterator]();

await Promise.all([dmoprf.ready, classical.ready]);
const sameCosts = {
  keyStretching: { "argon2id-custom": { memory: 19 * 1024, iterations: 2, parallelism: 1 } },
};
const [ours, theirs] = [register(dmoprf), register(classical, { finish: sameCosts })];
const samples = { wasm: [], native: [], classical: [] };
for (let round = 0; round < WARM_UP + rounds; round++) {
  peer.stdin.write("\n");
  samples.native.push(JSON.parse((await answers.next()).value));
  const parts = [evaluate, (time) => logIn(dmoprf, ours, time), evaluateWithProof];
  samples.wasm.push(parts.flatMap(laps));
  samples.classical.push([NaN, NaN, NaN, ...laps((time) => logIn(classical, theirs, time))]);
}
peer.stdin.end();

// The prover's time varies by design, so a median would flatter it.
const mean = (times, step) =>
  times.slice(WARM_UP).reduce((sum, lap) => sum + lap[step], 0) / rounds;
const table = {};
for (const [step, [name, limit]] of STEPS.entries()) {
  const [wasm, native, classical] = Object.values(samples).map((times) => mean(times, step));
  const row = {
    "wasm, ms": wasm,
    "native, ms": native,
    ratio: wasm / native,
    limit,
    "classical, ms": classical,
  };
  table[name] = Object.fromEntries(
    Object.entries(row).flatMap(([column, value]) =>
      value ? [[column, Number(value.toFixed(2))]] : [],
    ),
  );
  if (wasm / native > limit) process.exitCode = 1;
}
console.table(table);
for (const file of ["dmoprf", "@serenity-kit/opaque/esm/index.js"]) {
  console.log(
    `${file}: ${gzipSync(readFileSync(new URL(import.meta.resolve(file)))).length} bytes gzipped`,
  );
}
