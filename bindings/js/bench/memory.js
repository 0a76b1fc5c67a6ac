// Both sides of 1,000 logins. Fails if WebAssembly's memory or the heap grows.
import { logIn, register } from "./login.js";

/** What the engine's compiled code and caches may add. */
const HEAP_SLACK = 1 << 20;

// The package does not export its memory.
let memory;
const { instantiate } = WebAssembly;
WebAssembly.instantiate = async (...parameters) => {
  const instance = await instantiate(...parameters);
  memory ??= instance.exports.memory;
  return instance;
};
const dmoprf = await import("dmoprf");
await dmoprf.ready;

// One login in ten has the default costs, so that large and small allocations interleave.
const cheap = { "argon2id-custom": { memory: 64, iterations: 1, parallelism: 1 } };
const users = [register(dmoprf), register(dmoprf, { start: { keyStretching: cheap } })];
const readings = [];
for (let logins = 1; logins <= 1000; logins++) {
  logIn(dmoprf, users[logins % 10 === 1 ? 0 : 1]);
  if (logins === 1 || logins % 250 === 0) {
    globalThis.gc();
    const { heapUsed, rss } = process.memoryUsage();
    readings.push({ logins, wasm: memory.buffer.byteLength, heapUsed, rss });
  }
}
console.table(readings);
const [first, last] = [readings[0], readings.at(-1)];
if (last.wasm > first.wasm || last.heapUsed > first.heapUsed + HEAP_SLACK) process.exitCode = 1;
