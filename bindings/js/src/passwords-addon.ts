// Loads the addon that native/ builds, and turns its failures into errors.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import * as errors from "./passwords-errors.js";

export interface Failure {
  errorClass: keyof typeof errors | "RangeError";
  message: string;
  retryAfter?: number;
}

export interface Match {
  replacement?: string;
  replacementError?: Failure;
}

type Promised<Value> = Promise<Value | Failure>;

export interface Client {
  hash(password: Uint8Array): Promised<string>;
  verify(password: Uint8Array, record: string): Promised<Match>;
  verifyUnwrapped(password: Uint8Array, hash: string, cutAtNul: boolean): Promised<Match>;
  verifyUnknown(
    password: Uint8Array,
    name: Uint8Array,
    secret: Uint8Array,
    like?: string,
  ): Promised<Match>;
  wrap(hashes: string[], cutAtNul: boolean): Promised<string[]>;
  rewrap(
    records: string[],
  ): Promised<{ record: string; outcome: "layered" | "already-there" | "full" }[]>;
}

interface Options {
  costs: [memoryKib: number, passes: number, lanes: number] | undefined;
  timeoutMs: number | undefined;
  minLayers: number;
}

interface Addon {
  open(folder: string, options: Options): Client | Failure;
  enrol(
    folder: string,
    server: string,
    invitation: string,
    certificates?: string,
  ): Promised<undefined>;
}

/** Node caches the addon after the first call. */
export function addon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  const file = join(__dirname, "../../addon", `${platform}.node`);
  try {
    return createRequire(__filename)(file) as Addon;
  } catch (cause) {
    const fault = existsSync(file) ? "does not load here" : "is missing";
    throw new errors.BadSetup(
      `dmoprf's addon for ${platform} ${fault}: ${file}. To build one, run ` +
        "`npm ci && npm run build && npm run build:addon && npm pack` in bindings/js of dmoprf's " +
        "source, on a machine like this one that has Rust, and install that tarball. If you bundle " +
        "your server, mark dmoprf as external.",
      { cause },
    );
  }
}

export function toError({ errorClass, message, retryAfter }: Failure): Error {
  if (errorClass === "RangeError") return new RangeError(message);
  if (errorClass === "Throttled") return new errors.Throttled(message, retryAfter);
  return new errors[errorClass](message);
}

export function orThrow<Value>(outcome: Value | Failure): Value {
  if (isFailure(outcome)) throw toError(outcome);
  return outcome;
}

function isFailure(outcome: unknown): outcome is Failure {
  return outcome != null && Object.hasOwn(outcome, "errorClass");
}
