"""Records as one of pwdlib's hashers, as FastAPI sites use them."""

import hmac
import secrets
from contextvars import ContextVar
from dataclasses import dataclass

from . import Passwords, PasswordTooLong, WrongPassword, _native
from ._custom import as_bytes

__all__ = ["Hasher"]

_KEY = secrets.token_bytes(32)


@dataclass(repr=False)
class _Match:
    """What `verify` found, for the two calls that `verify_and_update` makes after it.

    So an update takes no further request and cannot fail, and a record that must stay is left.
    """

    stored: str
    password_tag: bytes
    replacement: str | None
    is_announced: bool = False


_match: ContextVar[_Match | None] = ContextVar("dmoprf match", default=None)


class Hasher:
    """For `pwdlib.PasswordHash`. Any failure but a wrong password raises a `dmoprf.Error`.

    It also takes the hashes that are not wrapped yet, so that guesses at them are throttled too.
    """

    def __init__(self, passwords: Passwords) -> None:
        self.passwords = passwords

    @classmethod
    def identify(cls, hash: str | bytes) -> bool:
        """A damaged record counts, so that `verify` says what is wrong with it."""
        stored = _text(hash)
        return stored.removeprefix("$").startswith("dmoprf$") or _native.is_hash(stored)

    def hash(self, password: str | bytes, *, salt: bytes | None = None) -> str:
        if salt is not None:
            raise ValueError("a record draws its own salt")
        match = _match.get()
        _match.set(None)
        if match is None or not match.is_announced or match.replacement is None:
            return self.passwords.hash(password)
        is_same = hmac.compare_digest(match.password_tag, _tag(password))
        return match.replacement if is_same else self.passwords.hash(password)

    def verify(self, password: str | bytes, hash: str | bytes) -> bool:
        _match.set(None)
        try:
            verified = self.passwords.verify(password, _text(hash))
        except (WrongPassword, PasswordTooLong):
            return False
        password_tag = _tag(password) if verified.replacement else b""
        _match.set(_Match(_text(hash), password_tag, verified.replacement))
        return True

    def check_needs_rehash(self, hash: str | bytes) -> bool:
        match = _match.get()
        if match is None or match.is_announced or match.stored != _text(hash):
            return self.passwords.needs_rehash(_text(hash))
        match.is_announced = True
        return match.replacement is not None


def _text(hash: str | bytes) -> str:
    return hash.decode(errors="replace") if isinstance(hash, bytes) else hash


def _tag(password: str | bytes) -> bytes:
    """Tells the password again without keeping it."""
    return hmac.digest(_KEY, as_bytes(password), "sha256")
