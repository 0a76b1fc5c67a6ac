import { Arguments, joined } from "../arguments.js";
import type * as linear from "../linear/client.js";
import type { BlindParams, BlindResult, FinalizeResult } from "../linear/client.js";
import { wasm } from "../module.js";

export type { BlindParams, BlindResult, FinalizeResult };

/** Over the longest state, and the longest response, for each input. */
const MAX_LENGTH_EACH = 1 << 20;

export interface BatchBlindParams extends Pick<BlindParams, "context"> {
  /** From 1 to 256. */
  queries: readonly Pick<BlindParams, "tag" | "input">[];
}

export interface FinalizeParams extends linear.FinalizeParams {
  /** The tag's key, as 64 hex digits. Get it once, over a channel that you trust. */
  publicKey: string;
}

export interface BatchFinalizeParams extends linear.FinalizeParams {
  /** The key of each query's tag, in their order. */
  publicKeys: readonly string[];
}

export interface BatchFinalizeResult {
  /** In the order of the queries. Each is 32 bytes, as base64url. */
  outputs: string[];
}

/** Encrypts an input, and proves that the request is well formed. */
export function blind(params: BlindParams): BlindResult {
  const given = new Arguments(params);
  return blindAll([given], given.context());
}

/** The same for several inputs, in one request. */
export function batchBlind(params: BatchBlindParams): BlindResult {
  const given = new Arguments(params);
  const queries = given.list("queries", (item, name) => item.object<BlindParams>(name));
  return blindAll(queries, given.context());
}

/**
 * Verifies the server's proof, and only then decrypts. A response that is not an honest one under
 * `publicKey` throws, with the code `"response-rejected"`, or `"invalid-argument"` if it is malformed.
 */
export function finalize(params: FinalizeParams): FinalizeResult {
  const given = new Arguments(params);
  const [output] = finalizeAll(given, [given.string("publicKey")], "publicKey");
  return { output };
}

/** The same for a batch, which gives every output or none. */
export function batchFinalize(params: BatchFinalizeParams): BatchFinalizeResult {
  const given = new Arguments(params);
  const publicKeys = given.list("publicKeys", (item, name) => item.string(name));
  return { outputs: finalizeAll(given, publicKeys, "publicKeys") };
}

function blindAll(queries: Arguments<BlindParams>[], context: Uint8Array): BlindResult {
  const [blindState, request] = wasm().verifiable_blind(
    joined(queries.map((query) => query.textOrBytes("tag"))),
    joined(queries.map((query) => query.textOrBytes("input"))),
    context,
  );
  return { blindState, request };
}

function finalizeAll(
  given: Arguments<linear.FinalizeParams>,
  publicKeys: string[],
  keysParameter: string,
): [string, ...string[]] {
  const limit = MAX_LENGTH_EACH * publicKeys.length;
  const state = given.encoded("blindState", limit);
  return wasm().verifiable_finalize(
    state,
    given.encoded("response", limit),
    publicKeys,
    keysParameter,
  );
}
