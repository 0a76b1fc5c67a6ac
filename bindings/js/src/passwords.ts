// The entry point `dmoprf/passwords`, for Node alone.

import { addon, type Client, type Match, orThrow, toError } from "./passwords-addon.js";
import {
  batch,
  bytes,
  count,
  flag,
  named,
  path,
  stored,
  text,
  withBytes,
} from "./passwords-arguments.js";
import { WrongPassword } from "./passwords-errors.js";

export { MAX_BATCH } from "./passwords-arguments.js";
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
   * Every check takes at least this many evaluations, so that its time does not show which records
   * `rewrap` has added layers to.
   */
  minLayers?: number | undefined;
}

export interface HashOptions {
  /** C's or PHP's `crypt` made the hash from raw bytes, and so stopped at a NUL. */
  cutAtNul?: boolean | undefined;
}

export interface UnknownOptions {
  /** A stored record whose verification time to imitate. Nothing is charged to it. */
  like?: string | undefined;
}

export interface EnrolOptions {
  /** PEM text to trust for HTTPS, in place of the system's certificates. */
  caCertificates?: string | undefined;
}

/** The password was right. */
export interface Verified {
  /** The record to store in place of one whose key, costs or inner hash are out of date. */
  replacement: string | undefined;
  /** Why an out-of-date record has no replacement. The login stands. */
  replacementError: Error | undefined;
}

/** What `rewrap` made of a record. */
export interface Rewrapped {
  /** The record to store. Unless the outcome is `"layered"`, it is the one that was given. */
  record: string;
  /** A full record has no room for a layer, and only its password can move it. */
  outcome: "layered" | "already-there" | "full";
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
  const { caCertificates } = named("options", options, ["caCertificates"]);
  const pem = caCertificates === undefined ? undefined : text("caCertificates", caCertificates);
  orThrow(
    await addon().enrol(
      path("folder", folder),
      text("server", server),
      text("invitation", invitation),
      pem,
    ),
  );
}

/** Hashes and verifies passwords with a server's help, off the event loop. Make one and keep it. */
export class Passwords {
  readonly #client: Client;

  /** Reads an enrolled client's folder. This does not call the server. */
  constructor(folder: string | URL, options: PasswordsOptions = {}) {
    const {
      costs,
      timeoutMs,
      minLayers = 1,
    } = named("options", options, ["costs", "timeoutMs", "minLayers"]);
    const opened = addon().open(path("folder", folder), {
      costs: costs === undefined ? undefined : numbersOf(costs),
      timeoutMs: timeoutMs === undefined ? undefined : count("timeoutMs", timeoutMs),
      minLayers: count("minLayers", minLayers),
    });
    this.#client = orThrow(opened);
  }

  /** Makes a record under the server's active key. */
  async hash(password: string | Uint8Array): Promise<string> {
    return orThrow(await withBytes("password", password, (typed) => this.#client.hash(typed)));
  }

  /**
   * Checks a password. Only a match resolves: store its `replacement`, if it has one.
   *
   * A mismatch rejects with `WrongPassword`. Any other error leaves the question open.
   */
  async verify(password: string | Uint8Array, record: string): Promise<Verified> {
    const check = withBytes("password", password, (typed) =>
      this.#client.verify(typed, stored("record", record)),
    );
    return verified(orThrow(await check));
  }

  /** Like `verify`, for an existing hash. A match yields the record to store in its place. */
  async verifyUnwrapped(
    password: string | Uint8Array,
    hash: string,
    options: HashOptions = {},
  ): Promise<Verified> {
    const check = withBytes("password", password, (typed) =>
      this.#client.verifyUnwrapped(typed, stored("hash", hash), cutAtNul(options)),
    );
    return verified(orThrow(await check));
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
    const { like } = named("options", options, ["like"]);
    const model = like === undefined ? undefined : stored("like", like);
    const check = withBytes("password", password, (typed) =>
      withBytes("name", name, (user) =>
        this.#client.verifyUnknown(typed, user, bytes("secret", secret), model),
      ),
    );
    orThrow(await check);
    throw new WrongPassword("wrong password");
  }

  /** Turns an existing hash into a record, or up to `MAX_BATCH` of them, all or none. */
  wrap(hash: string, options?: HashOptions): Promise<string>;
  wrap(hashes: readonly string[], options?: HashOptions): Promise<string[]>;
  async wrap(
    hashes: string | readonly string[],
    options: HashOptions = {},
  ): Promise<string | string[] | undefined> {
    const [list, cut] = [batch("hashes", hashes), cutAtNul(options)];
    const records = list.length === 0 ? [] : orThrow(await this.#client.wrap(list, cut));
    return typeof hashes === "string" ? records[0] : records;
  }

  /** Puts a record under the active key too, or up to `MAX_BATCH` of them, all or none. */
  rewrap(record: string): Promise<Rewrapped>;
  rewrap(records: readonly string[]): Promise<Rewrapped[]>;
  async rewrap(records: string | readonly string[]): Promise<Rewrapped | Rewrapped[] | undefined> {
    const list = batch("records", records);
    const done = list.length === 0 ? [] : orThrow(await this.#client.rewrap(list));
    return typeof records === "string" ? done[0] : done;
  }
}

function numbersOf(costs: unknown): [number, number, number] {
  const { memoryKib, passes, lanes = 1 } = named("costs", costs, ["memoryKib", "passes", "lanes"]);
  return [count("memoryKib", memoryKib), count("passes", passes), count("lanes", lanes)];
}

function cutAtNul(options: unknown): boolean {
  return flag("cutAtNul", named("options", options, ["cutAtNul"]).cutAtNul);
}

function verified({ replacement, replacementError }: Match): Verified {
  return { replacement, replacementError: replacementError && toError(replacementError) };
}
