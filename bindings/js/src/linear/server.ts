import { Arguments } from "../arguments.js";
import { wasm } from "../module.js";

export interface BlindEvaluateParams {
  serverKey: string;
  request: string;
  /** The tag and the context that the client used. */
  tag: string | Uint8Array;
  context?: string | Uint8Array | undefined;
  /**
   * Your rate limiter's answer, after it has counted this evaluation against `tag`. `false` throws,
   * with the code `"throttled"`.
   */
  attemptAllowed: boolean;
}

export interface BlindEvaluateResult {
  response: string;
}

export interface EvaluateParams {
  serverKey: string;
  input: string | Uint8Array;
  tag: string | Uint8Array;
}

export interface EvaluateResult {
  /** 32 bytes, as base64url. */
  output: string;
}

/** Makes a secret key. Every output depends on it. */
export function createKey(): string {
  return wasm().create_key();
}

/** Checks the request's proof, and answers it. */
export function blindEvaluate(params: BlindEvaluateParams): BlindEvaluateResult {
  const given = new Arguments(params).requireAllowedAttempt();
  const response = wasm().blind_evaluate(
    given.encoded("serverKey"),
    given.textOrBytes("tag"),
    given.context(),
    given.encoded("request"),
  );
  return { response };
}

/** The PRF in the clear: the output that a client gets for this tag and input. */
export function evaluate(params: EvaluateParams): EvaluateResult {
  const given = new Arguments(params);
  const key = given.encoded("serverKey");
  return { output: wasm().evaluate(key, given.textOrBytes("tag"), given.textOrBytes("input")) };
}
