// Loads the addon that native/ builds, and turns its failures into errors.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import * as errors from "./passwords-errors.js";

export interface Failure {
  errorClass: keyof typeof errors | "BadArgument";
  message: string;
  retryAfter?: number;
}

interface Match {
  replacement?: string;
  replacementError?: Failure;
  sentReceipt: boolean;
}

/** What `rewrap` made of a record. */
export interface Rewrapped {
  /** The record to store. Unless it `"moved"` or was `"layered"`, it is the one that was given. */
  record: string;
  /**
   * A record of format 1 or 2 cannot move: it is `"layered"` under the active key until it is
   * `"full"`. One that `"may-be-exposed"` was altered, or issued by a cheating server: reset its
   * password.
   */
  outcome: "moved" | "layered" | "already-there" | "full" | "may-be-exposed" | "key-retired";
  /** The record names a key other than the active one, and cannot be checked without it. */
  needsOldKey: boolean;
}

/** What `unwrap` made of a record. */
export interface Unwrapped {
  /** The hash to store, if the outcome is `"unwrapped"`. */
  hash?: string;
  /** A record of an `"older-format"` holds no hash until a login replaces it. */
  outcome: "unwrapped" | "older-format" | "may-be-exposed" | "key-retired";
}

/** What `evaluate` gives. */
export interface Evaluated {
  /** One for each input, in order: 64 hex digits, as `dmoprf client eval` prints them. */
  outputs: string[];
  /** The PRF key. */
  keyId: string;
  /** The key that the server was held to. */
  publicKey?: string;
  /**
   * Where that key came from. At `"first-use"` it is the server's own, and now pinned. An
   * `"unpinned"` one is too, but the folder could not save it.
   */
  assurance: "given" | "pinned" | "first-use" | "unpinned" | "unverified";
  /** What the user must hear. It is also emitted as a process warning. */
  warning?: string;
}

type Typed = string | Uint8Array;
type Promised<Value> = Promise<Value | Failure>;

export interface Client {
  hash(password: Typed): Promised<string>;
  needsRehash(stored: string): boolean | Failure;
  verify(password: Typed, stored: string, cutAtNul: boolean): Promised<Match>;
  verifyUnknown(password: Typed, name: Typed, secret: Uint8Array, like?: string): Promise<Failure>;
  wrap(hashes: string[], cutAtNul: boolean): Promised<string[]>;
  rewrap(records: string[], grant?: string): Promised<Rewrapped[]>;
  unwrap(records: string[], grant?: string): Promised<Unwrapped[]>;
}

interface Addon {
  /** `options` has the fields of `Options` in native/src/lib.rs. */
  open(folder: string, options: object): Client | Failure;
  enrol(
    folder: string,
    server: string,
    invitation: string,
    certificates: string | undefined,
    allowHttp: boolean,
  ): Promised<undefined>;
  /** `options` has the fields of `EvaluateOptions` in native/src/evaluate.rs. */
  evaluate(
    client: Client,
    tag: Typed,
    inputs: Typed[],
    options: object,
    progress: (done: number) => void,
  ): Promised<Evaluated>;
  customHash(setting: string, digest: Uint8Array): string | Failure;
  customParts(hash: string): { setting: string; digest: Uint8Array } | null;
  customSetting(client: Client, password: Typed, stored: string): Promised<string | null>;
  withCustomDigest(client: Client, digest: Uint8Array, spentMs: number): Client;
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
  if (errorClass === "BadArgument") return new RangeError(message);
  if (errorClass === "Throttled" || errorClass === "Unavailable") {
    return new errors[errorClass](message, retryAfter);
  }
  return new errors[errorClass](message);
}

export function orThrow<Value>(outcome: Value | Failure): Value {
  if (Object.hasOwn(outcome ?? {}, "errorClass")) throw toError(outcome as Failure);
  return outcome as Value;
}
