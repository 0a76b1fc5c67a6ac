// The entry point `dmoprf/passwords`, for Node alone.

import {
  addon,
  type Client,
  type Evaluated,
  orThrow,
  type Rewrapped,
  toError,
  type Unwrapped,
} from "./passwords-addon.js";
import * as check from "./passwords-arguments.js";
import { checkWithDigest, type CustomDigest, unpooled } from "./passwords-custom.js";
import { evaluate, type EvaluateOptions } from "./passwords-evaluate.js";

export type { CustomDigest, Evaluated, EvaluateOptions, Rewrapped, Unwrapped };
export { MAX_BATCH } from "./passwords-arguments.js";
export { customHash, customParts, type CustomParts } from "./passwords-custom.js";
export * from "./passwords-errors.js";

/** The costs of Argon2id. */
export interface Costs {
  memoryKib: number;
  passes: number;
  /** 1 if left out. */
  lanes?: number | undefined;
}

export interface PasswordsOptions {
  /** For new records. A record that has other costs is then out of date. */
  costs?: Costs | undefined;
  /** How long to wait for each answer: 90 seconds if left out. */
  timeoutMs?: number | undefined;
  /**
   * Every check takes at least this many evaluations, so that its requests do not show which
   * older records have gained layers.
   */
  minLayers?: number | undefined;
  /** `verify` refuses a hash that is not wrapped. Set it once all are. */
  recordsOnly?: boolean | undefined;
  /**
   * A failed check is held until the costliest known kind of record would have failed. Give `false`
   * only if every `verifyUnknown` passes `like`.
   */
  holdFailures?: boolean | undefined;
  /** The format of existing hashes whose text does not say what they are, such as `"md5"`. */
  format?: string | undefined;
  /** Checks the passwords of what `customHash` made. What it throws, `verify` throws. */
  customDigest?: CustomDigest | undefined;
}

export interface HashOptions {
  /** C's or PHP's `crypt` made the hash from raw bytes, and so stopped at a NUL. */
  cutAtNul?: boolean | undefined;
}

export interface UnknownOptions {
  /** A record or hash whose time to imitate, at no charge to it. An unreadable one is ignored. */
  like?: string | undefined;
}

export interface GrantOptions {
  /** The secret that `dmoprf server grant` printed for this call's right. */
  grant?: string | undefined;
}

export interface EnrolOptions {
  /** PEM text to trust for HTTPS, in place of the system's certificates. */
  caCertificates?: string | undefined;
  /** Lets the server be another machine by `http://`, so that the network can read each tag. */
  allowHttp?: boolean | undefined;
}

/** The password was right. */
export interface Verified {
  /** The record to store in place of one that is out of date. */
  replacement: string | undefined;
  /** Why an out-of-date record has no replacement. The login stands. */
  replacementError: Error | undefined;
  /** The server was shown the match, to get its charge back. It asks only past half of a rate. */
  sentReceipt: boolean;
}

/**
 * Makes a client in `folder`, as `dmoprf client init` does. Run again, it finishes what is left.
 *
 * @param server The server's URL.
 * @param invitation What `dmoprf server invite` printed.
 */
export async function enrol(
  folder: string | URL,
  server: string,
  invitation: string,
  options: EnrolOptions = {},
): Promise<void> {
  const { caCertificates, allowHttp } = check.named("options", options, {
    caCertificates: check.optional(check.text),
    allowHttp: check.flag,
  });
  const path = check.path("folder", folder);
  const token = check.text("invitation", invitation);
  orThrow(
    await addon().enrol(path, check.text("server", server), token, caCertificates, allowHttp),
  );
}

/**
 * Hashes and verifies passwords with the help of a server, which never sees them. Make one and keep
 * it.
 *
 * Calls run on the addon's own threads, so they hold up neither the event loop nor libuv's pool, and
 * work in worker threads and clusters. They wait for a core without limit, and outside `timeoutMs`.
 * A folder of the `tfhe` suite works too, and proves on one thread.
 *
 * A bad argument gives a `TypeError` or a `RangeError`, and any other failure a `PasswordsError`.
 */
export class Passwords {
  readonly #client: Client;
  readonly #customDigest: CustomDigest | undefined;

  /** Reads an enrolled client's folder. This does not call the server. */
  constructor(folder: string | URL, options: PasswordsOptions = {}) {
    const { customDigest, ...checked } = check.named("options", options, {
      costs: check.optional(numbersOf),
      timeoutMs: check.optional(check.count),
      minLayers: check.optional(check.count),
      recordsOnly: check.flag,
      holdFailures: check.optional(check.flag),
      format: check.optional(check.text),
      customDigest: check.optional(check.callback<CustomDigest>()),
    });
    const settings = { ...checked, hasCustomDigest: customDigest !== undefined };
    this.#client = orThrow(addon().open(check.path("folder", folder), settings));
    this.#customDigest = customDigest;
  }

  /** Makes a record under the server's active key. */
  async hash(password: string | Uint8Array): Promise<string> {
    return orThrow(await this.#client.hash(check.typed("password", password)));
  }

  /**
   * Checks a password against a record, or a hash that is not wrapped yet.
   *
   * Only a match resolves: store its `replacement`, if it has one. A mismatch rejects with
   * `WrongPassword`, and any other error leaves the question open.
   */
  async verify(
    password: string | Uint8Array,
    record: string,
    options: HashOptions = {},
  ): Promise<Verified> {
    const typed = check.typed("password", password);
    const [stored, cut] = [check.text("record", record), cutAtNul(options)];
    const outcome = checkWithDigest(
      this.#client,
      this.#customDigest,
      typed,
      stored,
      (client, copy) => client.verify(copy, stored, cut),
    );
    const { replacement, replacementError, sentReceipt } = orThrow(await outcome);
    return {
      replacement,
      replacementError: replacementError && toError(replacementError),
      sentReceipt,
    };
  }

  /**
   * Whether a record or a hash is out of date, so that a match would replace it. It makes no
   * request, and goes by the key that was active at the last login.
   */
  needsRehash(record: string): boolean {
    return orThrow(this.#client.needsRehash(check.text("record", record)));
  }

  /**
   * Does for a user who does not exist what `verify` does for a wrong password, and rejects.
   *
   * @param name In the form that you look users up by.
   * @param secret 32 random bytes, the same on all of your machines.
   */
  async verifyUnknown(
    password: string | Uint8Array,
    name: string | Uint8Array,
    secret: Uint8Array,
    options: UnknownOptions = {},
  ): Promise<never> {
    const typed = check.typed("password", password);
    // These are copies, since the check may wait for `customDigest`.
    const user = unpooled(check.typed("name", name));
    const key = unpooled(check.bytes("secret", secret));
    const { like } = check.named("options", options, { like: check.optional(check.text) });
    const outcome = checkWithDigest(this.#client, this.#customDigest, typed, like, (client, copy) =>
      client.verifyUnknown(copy, user, key, like),
    );
    throw toError(await outcome.finally(() => key.fill(0)));
  }

  /** Turns an existing hash into a record, or up to `MAX_BATCH` (256) of them, all or none. */
  wrap(hash: string, options?: HashOptions): Promise<string>;
  wrap(hashes: readonly string[], options?: HashOptions): Promise<string[]>;
  async wrap(
    hashes: string | readonly string[],
    options: HashOptions = {},
  ): Promise<string | string[] | undefined> {
    const list = check.batch("hashes", hashes);
    const records = orThrow(await this.#client.wrap(list, cutAtNul(options)));
    return typeof hashes === "string" ? records[0] : records;
  }

  /**
   * Moves a record to the active key, or up to `MAX_BATCH` of them. Without a grant, a record of
   * format 3 that must move rejects with `BadGrant`.
   */
  rewrap(record: string, options?: GrantOptions): Promise<Rewrapped>;
  rewrap(records: readonly string[], options?: GrantOptions): Promise<Rewrapped[]>;
  async rewrap(
    records: string | readonly string[],
    options: GrantOptions = {},
  ): Promise<Rewrapped | Rewrapped[] | undefined> {
    const done = orThrow(
      await this.#client.rewrap(check.batch("records", records), grant(options)),
    );
    return typeof records === "string" ? done[0] : done;
  }

  /**
   * Gives back the hash in a record, or in up to `MAX_BATCH` of them. It takes a grant, and the
   * hash can be guessed offline.
   */
  unwrap(record: string, options?: GrantOptions): Promise<Unwrapped>;
  unwrap(records: readonly string[], options?: GrantOptions): Promise<Unwrapped[]>;
  async unwrap(
    records: string | readonly string[],
    options: GrantOptions = {},
  ): Promise<Unwrapped | Unwrapped[] | undefined> {
    const done = orThrow(
      await this.#client.unwrap(check.batch("records", records), grant(options)),
    );
    return typeof records === "string" ? done[0] : done;
  }

  /**
   * The PRF of any number of inputs under `tag`, all or none. The server sees only the tag, and
   * proves each output under the tag's public key, which the folder pins at first use. Another key
   * or a false proof rejects with `ResponseRejected`.
   */
  evaluate(
    tag: string | Uint8Array,
    inputs: readonly (string | Uint8Array)[],
    options: EvaluateOptions = {},
  ): Promise<Evaluated> {
    return evaluate(this.#client, tag, inputs, options);
  }
}

function numbersOf(parameter: string, costs: unknown): [number, number, number] {
  const checks = {
    memoryKib: check.count,
    passes: check.count,
    lanes: check.optional(check.count),
  };
  const { memoryKib, passes, lanes = 1 } = check.named(parameter, costs, checks);
  return [memoryKib, passes, lanes];
}

function cutAtNul(options: unknown): boolean {
  return check.named("options", options, { cutAtNul: check.flag }).cutAtNul;
}

function grant(options: unknown): string | undefined {
  return check.named("options", options, { grant: check.optional(check.text) }).grant;
}
