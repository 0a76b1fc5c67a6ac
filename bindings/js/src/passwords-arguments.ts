// Checks of JavaScript's types. The addon checks the values.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isUint8Array } from "node:util/types";

/** The most hashes or records in one call of `wrap`, `rewrap` or `unwrap`. */
export const MAX_BATCH = 256;
/** One past the limit on passwords, so that the addon still refuses what is cut to this length. */
const MAX_COPIED = 65_536;

type Check<Value> = (parameter: string, value: unknown) => Value;

function wrongType(parameter: string, expected: string, value: unknown): TypeError {
  return new TypeError(
    `${parameter} must be ${expected}, but is ${value === null ? "null" : typeof value}`,
  );
}

export function text(parameter: string, value: unknown): string {
  if (typeof value !== "string") throw wrongType(parameter, "a string", value);
  return value;
}

/** The same check, of what may be left out. */
export function optional<Value>(check: Check<Value>): Check<Value | undefined> {
  return (parameter, value) => (value === undefined ? undefined : check(parameter, value));
}

export function flag(parameter: string, value: unknown = false): boolean {
  if (typeof value !== "boolean") throw wrongType(parameter, "a boolean", value);
  return value;
}

export function count(parameter: string, value: unknown): number {
  if (typeof value !== "number") throw wrongType(parameter, "a number", value);
  if (value < 1 || value >>> 0 !== value) {
    throw new RangeError(`${parameter} must be a whole number from 1 to 2^32 - 1`);
  }
  return value;
}

export function path(parameter: string, value: unknown): string {
  // An absolute path survives `process.chdir`.
  return resolve(value instanceof URL ? fileURLToPath(value) : text(parameter, value));
}

export function bytes(parameter: string, value: unknown): Uint8Array {
  if (!isUint8Array(value)) throw wrongType(parameter, "a Uint8Array", value);
  return value;
}

export function callback<Callback>(): Check<Callback> {
  return (parameter, value) => {
    if (typeof value !== "function") throw wrongType(parameter, "a function", value);
    return value as Callback;
  };
}

/** Checks each property. It refuses any other, since a misspelt option would be ignored. */
export function named<Values>(
  parameter: string,
  value: unknown,
  checks: { [Name in keyof Values]: Check<Values[Name]> },
): Values {
  if (typeof value !== "object" || value === null) throw wrongType(parameter, "an object", value);
  const unknown = Object.keys(value).find((key) => !Object.hasOwn(checks, key));
  if (unknown !== undefined) {
    const known = Object.keys(checks).join(", ");
    throw new TypeError(`${parameter} has no ${JSON.stringify(unknown)}; it takes ${known}`);
  }
  const checked = Object.entries<Check<unknown>>(checks).map(([name, check]) => [
    name,
    check(name, Reflect.get(value, name)),
  ]);
  return Object.fromEntries(checked) as Values;
}

/** A password, a name, a tag or an input. */
export function typed(parameter: string, value: unknown): string | Uint8Array {
  // This throws for an array that was transferred away, which would otherwise pass as empty.
  if (isUint8Array(value)) return value.subarray(0, MAX_COPIED);
  if (typeof value !== "string") throw wrongType(parameter, "a string or a Uint8Array", value);
  // Lone surrogates would all become U+FFFD, so different passwords would match.
  if (/\p{Surrogate}/u.test(value)) {
    throw new TypeError(`${parameter} has half a surrogate pair, so it is not text`);
  }
  return value.slice(0, MAX_COPIED);
}

export function list<Item>(parameter: string, value: unknown, check: Check<Item>): Item[] {
  if (!Array.isArray(value)) throw wrongType(parameter, "an array", value);
  return Array.from(value, (item, index) => check(`${parameter}[${index}]`, item));
}

export function batch(parameter: string, value: unknown): string[] {
  if (typeof value === "string") return [text(parameter, value)];
  if (!Array.isArray(value)) throw wrongType(parameter, "a string or an array", value);
  return list(parameter, value.slice(0, MAX_BATCH + 1), text);
}
