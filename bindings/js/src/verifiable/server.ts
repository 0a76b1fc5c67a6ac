import { Arguments, joined, MAX_ENCODED_LENGTH } from "../arguments.js";
import type { BlindEvaluateParams, BlindEvaluateResult } from "../linear/server.js";
import { wasm } from "../module.js";

export type { BlindEvaluateParams, BlindEvaluateResult };
export { createKey, evaluate, type EvaluateParams, type EvaluateResult } from "../linear/server.js";

export interface PublicKeyParams {
  serverKey: string;
  tag: string | Uint8Array;
}

/** `attemptAllowed` is your limiter's answer once it has counted every one of `tags`. */
export interface BatchBlindEvaluateParams extends Omit<BlindEvaluateParams, "tag"> {
  /** The tag of each query, in their order. */
  tags: readonly (string | Uint8Array)[];
}

/** What a client holds this server to under a tag: 32 bytes, as hex. It never changes. */
export function publicKey(params: PublicKeyParams): string {
  const given = new Arguments(params);
  return wasm().verifiable_public_key(given.encoded("serverKey"), given.textOrBytes("tag"));
}

/** Checks the request's proof, and answers it with a proof of its own. */
export function blindEvaluate(params: BlindEvaluateParams): BlindEvaluateResult {
  const given = new Arguments(params).requireAllowedAttempt();
  return answer(given, [given.textOrBytes("tag")]);
}

/** The same for a batch. */
export function batchBlindEvaluate(params: BatchBlindEvaluateParams): BlindEvaluateResult {
  const given = new Arguments(params).requireAllowedAttempt();
  const tags = given.list("tags", (item, name) => item.textOrBytes(name));
  return answer(given, tags);
}

function answer(
  given: Arguments<Omit<BlindEvaluateParams, "tag">>,
  tags: Uint8Array[],
): BlindEvaluateResult {
  const response = wasm().verifiable_blind_evaluate(
    given.encoded("serverKey"),
    joined(tags),
    given.context(),
    given.encoded("request", MAX_ENCODED_LENGTH * tags.length),
  );
  return { response };
}
