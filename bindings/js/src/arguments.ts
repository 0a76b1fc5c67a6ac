// Checks of type and size, made before anything is copied into WebAssembly's memory.

import { utf8fromString, utf8fromStringLoose } from "@exodus/bytes/utf8.js";

import { DmoprfError } from "./error.js";

/** The library's limit on a password, tag, input or context. */
const MAX_TEXT_BYTES = 65_535;
/** Over twice the longest message of one input, but for a verifiable response. */
export const MAX_ENCODED_LENGTH = 1 << 18;
const MAX_BATCH = 256;

export function invalid(parameter: string, cause: string): DmoprfError {
  return new DmoprfError("invalid-argument", cause, parameter);
}

function wrongType(parameter: string, expected: string, value: unknown): DmoprfError {
  return invalid(
    parameter,
    `expected ${expected}, but got ${value === null ? "null" : typeof value}`,
  );
}

function checkLength(parameter: string, length: number, limit: number): void {
  if (length > limit) throw invalid(parameter, `it is longer than the limit of ${limit} bytes`);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** A list as one array for WebAssembly, with each item behind its length in two bytes. */
export function joined(items: Uint8Array[]): Uint8Array {
  const list = new Uint8Array(items.reduce((sum, item) => sum + 2 + item.length, 0));
  let at = 0;
  for (const item of items) {
    new DataView(list.buffer).setUint16(at, item.length);
    list.set(item, at + 2);
    at += 2 + item.length;
  }
  return list;
}

/** One call's object of named parameters. */
export class Arguments<Params> {
  readonly #values: Record<string, unknown>;

  constructor(params: Params) {
    if (!isObject(params)) throw wrongType("params", "an object of named parameters", params);
    this.#values = params;
    this.refuse("identifiers", "userIdentifier and the tenant are always bound; leave it out");
  }

  /** Refuses an option of classical OPAQUE, which a caller might believe to be in force. */
  refuse(parameter: string, reason: string): this {
    if (this.#values[parameter] !== undefined) throw invalid(parameter, reason);
    return this;
  }

  /** A message, state or key. */
  encoded(parameter: keyof Params & string, limit = MAX_ENCODED_LENGTH): Uint8Array {
    return utf8fromStringLoose(this.#string(parameter, limit));
  }

  /** Text as UTF-8. */
  text(parameter: keyof Params & string): Uint8Array {
    const text = this.#string(parameter, MAX_TEXT_BYTES);
    // Lone surrogates would all become U+FFFD, so one user would have many names, each with its own
    // throttle.
    if (/\p{Surrogate}/u.test(text)) throw invalid(parameter, "it has half a surrogate pair");
    const bytes = utf8fromString(text);
    checkLength(parameter, bytes.length, MAX_TEXT_BYTES);
    return bytes;
  }

  textOrBytes(parameter: keyof Params & string): Uint8Array {
    const value = this.#values[parameter];
    if (typeof value === "string") return this.text(parameter);
    // `instanceof` would refuse the arrays of another realm, such as a test runner's.
    if (!ArrayBuffer.isView(value) || Reflect.get(value, Symbol.toStringTag) !== "Uint8Array") {
      throw wrongType(parameter, "a string or a Uint8Array", value);
    }
    checkLength(parameter, value.byteLength, MAX_TEXT_BYTES);
    try {
      return new Uint8Array(value as Uint8Array);
    } catch {
      throw invalid(parameter, "its buffer is detached, as after a transfer to a worker");
    }
  }

  context(this: Arguments<{ context?: unknown }>): Uint8Array {
    return this.#values.context === undefined ? new Uint8Array() : this.textOrBytes("context");
  }

  object<Inner>(parameter: keyof Params & string): Arguments<Inner> {
    const value = this.#values[parameter];
    if (!isObject(value)) throw wrongType(parameter, "an object", value);
    return new Arguments(value as Inner);
  }

  /** A batch. `read` takes each item as a parameter of its own, with a name such as `tags[2]`. */
  list<Item>(
    parameter: keyof Params & string,
    read: (item: Arguments<Record<string, unknown>>, name: string) => Item,
  ): Item[] {
    const items = this.#values[parameter];
    if (!Array.isArray(items)) throw wrongType(parameter, "an array", items);
    if (items.length < 1 || items.length > MAX_BATCH) {
      throw invalid(parameter, `a batch takes 1 to ${MAX_BATCH} items, not ${items.length}`);
    }
    return Array.from(items, (item: unknown, index) => {
      const name = `${parameter}[${index}]`;
      return read(new Arguments({ [name]: item }), name);
    });
  }

  string(parameter: keyof Params & string): string {
    return this.#string(parameter, MAX_TEXT_BYTES);
  }

  optionalString(parameter: keyof Params & string): string | undefined {
    return this.#values[parameter] === undefined ? undefined : this.string(parameter);
  }

  /** Only `true` passes, so a promise that nobody awaited does not. */
  requireAllowedAttempt(): this {
    const allowed = this.#values.attemptAllowed;
    if (allowed === false) throw new DmoprfError("throttled", "too many attempts; try again later");
    if (allowed !== true) {
      const expected = "your rate limiter's answer as a boolean, since this call gives a guess";
      throw wrongType("attemptAllowed", expected, allowed);
    }
    return this;
  }

  #string(parameter: string, limit: number): string {
    const value = this.#values[parameter];
    if (typeof value !== "string") throw wrongType(parameter, "a string", value);
    checkLength(parameter, value.length, limit);
    return value;
  }
}
