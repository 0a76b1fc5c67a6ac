import { Arguments } from "../arguments.js";
import { wasm } from "../module.js";

/** Each is at most 65,535 bytes. A string stands for its UTF-8, and is not normalised. */
export interface BlindParams {
  /** What the server must not see. */
  input: string | Uint8Array;
  /** Known to both sides. It enters the output, and is what the server throttles. */
  tag: string | Uint8Array;
  /** Known to both sides. It only ties the proof to one use, such as a session. */
  context?: string | Uint8Array | undefined;
}

export interface BlindResult {
  /** As secret as the input. */
  blindState: string;
  request: string;
}

export interface FinalizeParams {
  blindState: string;
  response: string;
}

export interface FinalizeResult {
  /** 32 bytes, as base64url. */
  output: string;
}

/** Encrypts an input, and proves that the request is well formed. */
export function blind(params: BlindParams): BlindResult {
  const given = new Arguments(params);
  const [blindState, request] = wasm().blind(
    given.textOrBytes("tag"),
    given.textOrBytes("input"),
    given.context(),
  );
  return { blindState, request };
}

/**
 * Decrypts the response. An altered one gives a wrong output and no error, and whoever altered it
 * learns a bit of the input's hash by seeing which. So authenticate responses, or use `verifiable`.
 */
export function finalize(params: FinalizeParams): FinalizeResult {
  const given = new Arguments(params);
  return { output: wasm().finalize(given.encoded("blindState"), given.encoded("response")) };
}
