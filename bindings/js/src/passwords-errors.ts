// Every result but success. Only WrongPassword says anything about the password.

/** The base of the errors of `dmoprf/passwords`. None extends another, or shows a secret. */
export class PasswordsError extends Error {
  override readonly name: string = "PasswordsError";
}

/** The server answered, and the password does not match. */
export class WrongPassword extends PasswordsError {
  override readonly name = "WrongPassword";
}

/** The password has more than 65,535 bytes. */
export class PasswordTooLong extends PasswordsError {
  override readonly name = "PasswordTooLong";
}

/** No record is made for the empty password. One that is stored already still verifies. */
export class PasswordEmpty extends PasswordsError {
  override readonly name = "PasswordEmpty";
}

/** Only a `replacementError`: the old hash ignores part of the password, so set a new one. */
export class PasswordCut extends PasswordsError {
  override readonly name = "PasswordCut";
}

/** A record, or an existing hash, cannot be read. */
export class BadRecord extends PasswordsError {
  override readonly name = "BadRecord";
}

/** A limit refused the evaluation. */
export class Throttled extends PasswordsError {
  override readonly name = "Throttled";
  /** The seconds to wait, unless waiting will not help, or the limit is a proxy's that does not say. */
  readonly retryAfter: number | undefined;

  constructor(message: string, retryAfter?: number) {
    super(message);
    this.retryAfter = retryAfter;
  }
}

/** The server does not have the record's key for this tenant, or has retired it. */
export class UnknownKey extends PasswordsError {
  override readonly name = "UnknownKey";
}

/** The server is out of reach, busy, or without its database. Try again later. */
export class Unavailable extends PasswordsError {
  override readonly name = "Unavailable";
  /** The seconds to wait, if that is known. */
  readonly retryAfter: number | undefined;

  constructor(message: string, retryAfter?: number) {
    super(message);
    this.retryAfter = retryAfter;
  }
}

/** The service failed in a way that waiting will not mend, such as a revoked client. */
export class Refused extends PasswordsError {
  override readonly name = "Refused";
}

/** In `evaluate`, the server's public key has changed, or its proof is false or missing. */
export class ResponseRejected extends PasswordsError {
  override readonly name = "ResponseRejected";
}

/** `rewrap` or `unwrap` has no grant, or one that has ended or is for something else. */
export class BadGrant extends PasswordsError {
  override readonly name = "BadGrant";
}

/** The memory that the inner hash's costs call for could not be had. */
export class OutOfMemory extends PasswordsError {
  override readonly name = "OutOfMemory";
}

/** The client's folder, the server's URL, the invitation or the native addon cannot be used. */
export class BadSetup extends PasswordsError {
  override readonly name = "BadSetup";
}
