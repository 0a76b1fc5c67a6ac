// Hashes whose digest only the application's own function can make.

import { addon, type Client, orThrow } from "./passwords-addon.js";
import * as check from "./passwords-arguments.js";

/**
 * Makes the digest that was wrapped, from a password and the setting that was wrapped with it.
 * `password` is a `Buffer` of what was typed, which is wiped when the check ends. Make a slow
 * function `async`.
 */
export type CustomDigest = (
  password: Uint8Array,
  setting: string,
) => Uint8Array | PromiseLike<Uint8Array>;

export interface CustomParts {
  setting: string;
  digest: Uint8Array;
}

/**
 * A hash of any format, as text for `wrap`. A login then needs the option `customDigest`.
 *
 * @param setting The salt and the costs. The record shows it, so leave out any secret key.
 */
export function customHash(setting: string, digest: Uint8Array): string {
  return orThrow(addon().customHash(check.text("setting", setting), check.bytes("digest", digest)));
}

/** What `customHash` made a hash from, as after `unwrap`. Any other text gives `undefined`. */
export function customParts(hash: string): CustomParts | undefined {
  return addon().customParts(check.text("hash", hash)) ?? undefined;
}

/**
 * Makes a check, after running `customDigest` if `stored` is a custom hash or a record of one.
 * The check may start late, so it gets a copy of the password, as does the function.
 */
export async function checkWithDigest<Result>(
  client: Client,
  customDigest: CustomDigest | undefined,
  password: string | Uint8Array,
  stored: string | undefined,
  start: (client: Client, password: string | Uint8Array) => Promise<Result>,
): Promise<Result> {
  if (!customDigest || stored === undefined) return start(client, password);
  const [kept, lent] = [unpooled(password), unpooled(password)];
  try {
    const setting = orThrow(await addon().customSetting(client, kept, stored));
    if (setting === null) return await start(client, kept);
    const began = performance.now();
    const digest = check.bytes("the result of customDigest", await customDigest(lent, setting));
    const spentMs = Math.ceil(performance.now() - began);
    return await start(addon().withCustomDigest(client, digest, spentMs), kept);
  } finally {
    kept.fill(0);
    lent.fill(0);
  }
}

/** `Buffer.from` would put a secret in memory that other buffers share. */
export function unpooled(secret: string | Uint8Array): Uint8Array {
  const bytes =
    typeof secret === "string" ? new TextEncoder().encode(secret) : new Uint8Array(secret);
  return Buffer.from(bytes.buffer);
}
