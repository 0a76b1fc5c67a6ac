import { Arguments } from "./arguments.js";
import { wasm } from "./module.js";

export interface CreateSetupParams {
  /** Names the application: 1 to 64 of `A-Z a-z 0-9 . _ -`. `"default"` if left out. */
  tenant?: string | undefined;
}

/** What both calls that give the client a password guess take. */
export interface AttemptParams {
  serverSetup: string;
  userIdentifier: string;
  /**
   * Your rate limiter's answer, after it has counted this attempt against `userIdentifier`.
   * Count unknown users and registrations too: a client learns whether a guess was right without
   * ever finishing. `false` throws, with the code `"throttled"`.
   */
  attemptAllowed: boolean;
}

export interface CreateRegistrationResponseParams extends AttemptParams {
  registrationRequest: string;
}

export interface CreateRegistrationResponseResult {
  registrationResponse: string;
  /** The PRF key that answered. Keep it for `finishRegistration`. */
  keyId: string;
}

export interface FinishRegistrationParams {
  serverSetup: string;
  userIdentifier: string;
  /** From `client.finishRegistration`. */
  registrationRecord: string;
  /** From `createRegistrationResponse`. A setup of several keys demands it. */
  keyId?: string | undefined;
}

export interface FinishRegistrationResult {
  /** The record to store, as secret as a password hash. */
  registrationRecord: string;
}

export interface LoginStartParams extends AttemptParams {
  /** From `server.finishRegistration`. Without one, the answer looks the same and the login fails. */
  registrationRecord: string | null | undefined;
  startLoginRequest: string;
}

export interface LoginStartResult {
  /** It holds the session key: keep it from the client, and delete it when you first use it. */
  serverLoginState: string;
  loginResponse: string;
}

export interface LoginFinishParams {
  serverLoginState: string;
  finishLoginRequest: string;
}

export interface LoginFinishResult {
  sessionKey: string;
}

export interface SetupAndKey {
  serverSetup: string;
  keyId: string;
}

/** Makes the server's secret keys. Do it once and keep them: every registration needs them. */
export function createSetup(params: CreateSetupParams = {}): string {
  return wasm().server_create_setup(new Arguments(params).optionalString("tenant"));
}

/** The `serverStaticPublicKey` that clients will see. */
export function getPublicKey(serverSetup: string): string {
  return wasm().server_public_key(new Arguments({ serverSetup }).encoded("serverSetup"));
}

/** The ids of the setup's PRF keys, the active one first. */
export function getKeyIds(serverSetup: string): string[] {
  return wasm().server_key_ids(new Arguments({ serverSetup }).encoded("serverSetup"));
}

/** The id of the PRF key that a stored record needs. */
export function getRecordKeyId(registrationRecord: string): string {
  return wasm().record_key_id(new Arguments({ registrationRecord }).encoded("registrationRecord"));
}

/**
 * Gives the setup with one more PRF key, and that key's id. No record takes the key yet: give this
 * setup to every machine, and only then call `activateKey`.
 */
export function addKey(serverSetup: string): SetupAndKey {
  const [added, keyId] = wasm().server_add_key(
    new Arguments({ serverSetup }).encoded("serverSetup"),
  );
  return { serverSetup: added, keyId };
}

/** Gives the setup in which new records take this key. The others go on serving theirs. */
export function activateKey(params: SetupAndKey): string {
  const given = new Arguments(params);
  return wasm().server_activate_key(given.encoded("serverSetup"), given.string("keyId"));
}

/** Gives the setup without an inactive key, whose users it then answers as unknown ones. */
export function retireKey(params: SetupAndKey): string {
  const given = new Arguments(params);
  return wasm().server_retire_key(given.encoded("serverSetup"), given.string("keyId"));
}

/** Checks the request's proof, and answers it under the active key. */
export function createRegistrationResponse(
  params: CreateRegistrationResponseParams,
): CreateRegistrationResponseResult {
  const given = new Arguments(params).requireAllowedAttempt();
  const [registrationResponse, keyId] = wasm().server_answer_registration(
    given.encoded("serverSetup"),
    given.text("userIdentifier"),
    given.encoded("registrationRequest"),
  );
  return { registrationResponse, keyId };
}

/** Checks the form of the client's record, and ties it to this user and this setup. */
export function finishRegistration(params: FinishRegistrationParams): FinishRegistrationResult {
  const given = new Arguments(params);
  const registrationRecord = wasm().server_finish_registration(
    given.encoded("serverSetup"),
    given.text("userIdentifier"),
    given.encoded("registrationRecord"),
    given.optionalString("keyId"),
  );
  return { registrationRecord };
}

/**
 * Checks the request's proof, and answers it.
 *
 * An error whose `parameter` is `"registrationRecord"` shows that the user exists, as when your
 * lookup ignores case or this machine has missed an `addKey`. Log it, and answer the client as for
 * an unknown user.
 */
export function startLogin(params: LoginStartParams): LoginStartResult {
  const given = new Arguments(params).requireAllowedAttempt();
  const [serverLoginState, loginResponse] = wasm().server_start_login(
    given.encoded("serverSetup"),
    given.text("userIdentifier"),
    params.registrationRecord == null ? undefined : given.encoded("registrationRecord"),
    given.encoded("startLoginRequest"),
  );
  return { serverLoginState, loginResponse };
}

/** Gives the session key, or throws with the code `"login-failed"`. */
export function finishLogin(params: LoginFinishParams): LoginFinishResult {
  const given = new Arguments(params);
  const sessionKey = wasm().server_finish_login(
    given.encoded("serverLoginState"),
    given.encoded("finishLoginRequest"),
  );
  return { sessionKey };
}
