"""Password records that cannot be guessed at without a darkmatter-oprf server."""

from . import linear
from ._passwords import AsyncPasswords, Passwords, enrol
from ._values import MAX_BATCH, Costs, Rewrapped, Verified
from .exceptions import (
    BadRecord,
    BadSetup,
    Error,
    PasswordCut,
    PasswordTooLong,
    Refused,
    Throttled,
    Unavailable,
    UnknownKey,
    WrongPassword,
)

__all__ = [
    "MAX_BATCH",
    "AsyncPasswords",
    "BadRecord",
    "BadSetup",
    "Costs",
    "Error",
    "PasswordCut",
    "PasswordTooLong",
    "Passwords",
    "Refused",
    "Rewrapped",
    "Throttled",
    "Unavailable",
    "UnknownKey",
    "Verified",
    "WrongPassword",
    "enrol",
    "linear",
]
