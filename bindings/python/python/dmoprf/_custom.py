"""Hashes of any other format, whose digests the application's own function makes."""

import time
from collections.abc import Callable

from . import _native

CustomDigest = Callable[[bytes, str], bytes]
Digest = tuple[bytes, float]
"""What the function gave, and its seconds, for which later failed checks are held."""


def custom_hash(setting: str, digest: bytes) -> str:
    """The text that `wrap` takes for a digest that your own function makes.

    `setting` is what the function needs besides the password, such as a salt and costs. The record
    shows it, so it must hold no secret and no part of the digest.
    """
    return _native.custom_hash(setting, digest)


def custom_parts(hash: str) -> tuple[str, bytes] | None:
    """The setting and the digest in such a text, as `unwrap` gives it. None for any other."""
    return _native.custom_parts(hash)


def digest_of(function: CustomDigest, password: str | bytes, setting: str) -> Digest:
    start = time.monotonic()
    digest = function(as_bytes(password), setting)
    if not isinstance(digest, bytes):
        raise TypeError(f"custom_digest must return bytes, not {type(digest).__name__}")
    return digest, time.monotonic() - start


def as_bytes(password: str | bytes) -> bytes:
    """As the native half reads a `str`."""
    return password.encode("utf-8", "surrogatepass") if isinstance(password, str) else password
