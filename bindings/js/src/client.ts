import { Arguments } from "./arguments.js";
import { costs, type KeyStretching } from "./key-stretching.js";
import { wasm } from "./module.js";

export interface StartRegistrationParams {
  /** Normalised to NFC. At most 65,535 bytes. */
  password: string;
  /** Exactly what the server will be given. It enters the keys, so it can never change. */
  userIdentifier: string;
  /** The one that the server's setup was made with. `"default"` if left out. */
  tenant?: string | undefined;
  keyStretching?: KeyStretching | undefined;
}

export interface StartRegistrationResult {
  /** As secret as the password, and good for one use. */
  clientRegistrationState: string;
  registrationRequest: string;
}

export interface FinishRegistrationParams {
  password: string;
  clientRegistrationState: string;
  registrationResponse: string;
}

export interface FinishRegistrationResult {
  /** Goes to `server.finishRegistration`, whose result is the one to store. */
  registrationRecord: string;
  /** The same at every login, and unknown to the server. */
  exportKey: string;
  serverStaticPublicKey: string;
}

export type StartLoginParams = StartRegistrationParams;

export interface StartLoginResult {
  /** As secret as the password, and good for one use. */
  clientLoginState: string;
  startLoginRequest: string;
}

export interface FinishLoginParams {
  password: string;
  clientLoginState: string;
  loginResponse: string;
}

export interface FinishLoginResult {
  finishLoginRequest: string;
  /** New for each login, and shared with the server. */
  sessionKey: string;
  exportKey: string;
  serverStaticPublicKey: string;
}

/** Begins a registration, which needs a private channel to an authenticated server. */
export function startRegistration(params: StartRegistrationParams): StartRegistrationResult {
  const [clientRegistrationState, registrationRequest] = wasm().client_start_registration(
    ...startArguments(params),
  );
  return { clientRegistrationState, registrationRequest };
}

/** Gives the message that ends the registration, and the export key. */
export function finishRegistration(params: FinishRegistrationParams): FinishRegistrationResult {
  const given = finishArguments(params);
  const [registrationRecord, exportKey, serverStaticPublicKey] = wasm().client_finish_registration(
    given.encoded("clientRegistrationState"),
    given.text("password"),
    given.encoded("registrationResponse"),
  );
  return { registrationRecord, exportKey, serverStaticPublicKey };
}

/** Begins a login, with the `userIdentifier`, `tenant` and `keyStretching` of the registration. */
export function startLogin(params: StartLoginParams): StartLoginResult {
  const [clientLoginState, startLoginRequest] = wasm().client_start_login(
    ...startArguments(params),
  );
  return { clientLoginState, startLoginRequest };
}

/**
 * Authenticates the server, and gives the keys with the message that ends the login.
 *
 * @returns `undefined` for a wrong password. An unknown user, other key stretching, a false server
 * and an altered reply look the same.
 */
export function finishLogin(params: FinishLoginParams): FinishLoginResult | undefined {
  const given = finishArguments(params);
  const result = wasm().client_finish_login(
    given.encoded("clientLoginState"),
    given.text("password"),
    given.encoded("loginResponse"),
  );
  if (!result) return undefined;
  const [finishLoginRequest, sessionKey, exportKey, serverStaticPublicKey] = result;
  return { finishLoginRequest, sessionKey, exportKey, serverStaticPublicKey };
}

function startArguments(
  params: StartLoginParams,
): [name: Uint8Array, password: Uint8Array, tenant: string | undefined, costs: Uint32Array] {
  const given = new Arguments(params);
  return [
    given.text("userIdentifier"),
    given.text("password"),
    given.optionalString("tenant"),
    costs(params.keyStretching),
  ];
}

function finishArguments<Params>(params: Params): Arguments<Params> {
  return new Arguments(params).refuse("keyStretching", "give it to the start call instead");
}
