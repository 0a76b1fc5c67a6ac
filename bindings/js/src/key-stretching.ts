import { invalid, isObject } from "./arguments.js";

/**
 * The costs of Argon2id, which runs once in each of the client's calls. A login succeeds only with
 * the costs of its registration.
 *
 * - `"default"`: 19 MiB, 2 iterations and 1 lane, as in the Rust library.
 * - `"memory-constrained"`: 64 MiB, 3 iterations and 4 lanes.
 * - `"rfc-recommended"`: 1 KiB short of 2 GiB, 1 iteration and 4 lanes.
 * - `{ "argon2id-custom": ... }`: your own, with `memory` in KiB.
 */
export type KeyStretching =
  | "default"
  | "memory-constrained"
  | "rfc-recommended"
  | { "argon2id-custom": { iterations: number; memory: number; parallelism: number } };

const NAMED = new Map<unknown, number[]>([
  [undefined, []],
  ["default", []],
  ["memory-constrained", [2 ** 16, 3, 4]],
  ["rfc-recommended", [2 ** 21 - 1, 1, 4]],
]);

/** @internal Argon2's m, t and p, or nothing for the library's default. */
export function costs(choice: unknown): Uint32Array {
  const named = NAMED.get(choice);
  if (named) return Uint32Array.from(named);
  const custom = isObject(choice) ? choice["argon2id-custom"] : undefined;
  if (!isObject(custom)) {
    const choices =
      '"default", "memory-constrained", "rfc-recommended" or { "argon2id-custom": ... }';
    throw invalid("keyStretching", `expected ${choices}`);
  }
  return Uint32Array.from(["memory", "iterations", "parallelism"], (name) => {
    const cost = custom[name];
    if (typeof cost === "number" && cost >>> 0 === cost) return cost;
    throw invalid("keyStretching", `${name} must be a whole number below 2^32`);
  });
}
