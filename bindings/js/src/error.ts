/**
 * - `invalid-argument`: a parameter is missing, malformed, too long, or belongs to something else.
 * - `proof-refused`: a request's proof does not hold for this user, tenant, tag or context.
 * - `response-rejected`: a verifiable response has a false proof, or is for another key or request.
 * - `throttled`: `attemptAllowed` was false.
 * - `login-failed`: the client did not show that it knows the password.
 * - `out-of-memory`: the key stretching needs more memory than there is.
 * - `not-ready`: the call came before `await ready`.
 * - `unsupported`: the platform lacks WebAssembly with SIMD, or `crypto.getRandomValues`.
 */
export type ErrorCode =
  | "invalid-argument"
  | "proof-refused"
  | "response-rejected"
  | "throttled"
  | "login-failed"
  | "out-of-memory"
  | "not-ready"
  | "unsupported";

/** What OPAQUE, `linear` and `verifiable` throw. Its message holds no secret. */
export class DmoprfError extends Error {
  override readonly name = "DmoprfError";
  readonly code: ErrorCode;
  /** The parameter at fault, which tells a client's bad message from a server's bad record. */
  readonly parameter: string | undefined;

  constructor(code: ErrorCode, message: string, parameter?: string) {
    super(parameter === undefined ? message : `${parameter}: ${message}`);
    this.code = code;
    this.parameter = parameter;
  }
}
