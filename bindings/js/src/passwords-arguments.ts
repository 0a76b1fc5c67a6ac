// Checks of type and size, made before anything is copied to the addon.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isUint8Array } from "node:util/types";

import { BadRecord, PasswordTooLong } from "./passwords-errors.js";

/** The most hashes or records in one call of `wrap` or `rewrap`. */
export const MAX_BATCH = 256;
const MAX_SECRET_BYTES = 65_535;
const MAX_HASH_LENGTH = 2048;

function wrongType(parameter: string, expected: string, value: unknown): TypeError {
  return new TypeError(
    `${parameter} must be ${expected}, but is ${value === null ? "null" : typeof value}`,
  );
}

export function text(parameter: string, value: unknown): string {
  if (typeof value !== "string") throw wrongType(parameter, "a string", value);
  return value;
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

/** A misspelt option would otherwise be ignored. */
export function named(parameter: string, value: unknown, known: string[]): Record<string, unknown> {
  if (typeof value !== "object" || value === null) throw wrongType(parameter, "an object", value);
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TypeError(
      `${parameter} has no ${JSON.stringify(unknown)}; it takes ${known.join(", ")}`,
    );
  }
  return value as Record<string, unknown>;
}

/** Lends `use` a copy of the bytes, which is wiped once it returns. */
export function withBytes<Result>(
  parameter: "password" | "name",
  value: unknown,
  use: (bytes: Uint8Array) => Result,
): Result {
  if (typeof value !== "string" && !isUint8Array(value)) {
    throw wrongType(parameter, "a string or a Uint8Array", value);
  }
  if (Buffer.byteLength(value) > MAX_SECRET_BYTES) {
    const TooLong = parameter === "password" ? PasswordTooLong : RangeError;
    throw new TooLong(`the ${parameter} is longer than the limit of ${MAX_SECRET_BYTES} bytes`);
  }
  // Lone surrogates would all become U+FFFD, so different passwords would match.
  if (typeof value === "string" && /\p{Surrogate}/u.test(value)) {
    throw new TypeError(`${parameter} has half a surrogate pair, so it is not text`);
  }
  const copy = typeof value === "string" ? new TextEncoder().encode(value) : new Uint8Array(value);
  try {
    return use(copy);
  } finally {
    copy.fill(0);
  }
}

/** A record or an existing hash. */
export function stored(parameter: string, value: unknown): string {
  const given = text(parameter, value);
  if (given.length > MAX_HASH_LENGTH)
    throw new BadRecord(`${parameter} is longer than any record or hash`);
  return given;
}

export function batch(parameter: string, value: unknown): string[] {
  if (typeof value === "string") return [stored(parameter, value)];
  if (!Array.isArray(value)) throw wrongType(parameter, "a string or an array", value);
  if (value.length > MAX_BATCH) {
    throw new RangeError(`one call takes at most ${MAX_BATCH} ${parameter}: split the array`);
  }
  return Array.from(value, (item, index) => stored(`${parameter}[${index}]`, item));
}
