"""Every result but success. Only WrongPassword says anything about the password.

None is a kind of another, and all can be pickled. A bad argument raises TypeError or ValueError.
"""


class Error(Exception):
    """The base of this package's exceptions. No message holds a secret."""


class WrongPassword(Error):
    """The server answered, and the password does not match."""


class PasswordTooLong(Error):
    """The password has more than 65,535 bytes."""


class PasswordEmpty(Error):
    """No record is made for the empty password. One that is stored already still verifies."""


class PasswordCut(Error):
    """Only a `replacement_error`: the old hash ignores part of the password, so set a new one."""


class BadRecord(Error):
    """A record, or an existing hash, cannot be read."""


class Throttled(Error):
    """A limit refused the evaluation.

    `retry_after` is the seconds to wait. It is None if waiting will not help, or if the limit is a
    proxy's and the proxy does not say.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnknownKey(Error):
    """The server does not have the record's key for this tenant, or has retired it."""


class Unavailable(Error):
    """The server is out of reach, busy, or without its database. Try again later.

    `retry_after` is the seconds to wait, or None if that is not known.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(Error):
    """The service failed in a way that waiting will not mend, as for a revoked client.

    It also covers a spent invitation, and the wrong server.
    """


class ResponseRejected(Error):
    """The server's proof is false, or is for another public key. Nothing was decrypted."""


class BadGrant(Error):
    """`rewrap` or `unwrap` has no grant, or one that has ended or is for something else."""


class OutOfMemory(Error):
    """The memory that the inner hash's costs call for could not be had."""


class BadSetup(Error):
    """The client's folder, the server's URL or the invitation cannot be used."""
