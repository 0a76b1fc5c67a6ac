/** OPAQUE's client. Each call runs Argon2id and blocks, so a page should make it in a worker. */
export * as client from "./client.js";
/** OPAQUE's server. */
export * as server from "./server.js";
/** The oblivious PRF itself, without OPAQUE. */
export * as linear from "./linear/index.js";
/** The same PRF, with the server's proof that it evaluated honestly. */
export * as verifiable from "./verifiable/index.js";

export { DmoprfError, type ErrorCode } from "./error.js";
export type { KeyStretching } from "./key-stretching.js";
