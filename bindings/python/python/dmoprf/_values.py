"""What the calls take and return."""

from dataclasses import dataclass, field
from typing import Final, Literal

from . import _native

MAX_BATCH: Final[int] = _native.MAX_BATCH
"""The most hashes or records in one call of `wrap`, `rewrap` or `unwrap`."""

RewrapOutcome = Literal[
    "moved", "layered", "already_there", "full", "may_be_exposed", "key_retired"
]
UnwrapOutcome = Literal["unwrapped", "older_format", "may_be_exposed", "key_retired"]
Assurance = Literal["given", "pinned", "first_use", "unpinned", "unverified"]


@dataclass(frozen=True, kw_only=True)
class Costs:
    """The costs of Argon2id."""

    memory_kib: int
    passes: int
    lanes: int = 1


@dataclass(frozen=True, repr=False)
class Verified:
    """The password was right."""

    replacement: str | None
    """The record to store in place of one that is out of date."""
    replacement_error: Exception | None
    """Why an out-of-date record has no replacement. The login stands."""
    sent_receipt: bool = field(default=False, compare=False)
    """The server was shown the match, to get its charge back. It asks only past half of a rate."""

    def __repr__(self) -> str:
        replacement = None if self.replacement is None else "..."
        return f"Verified(replacement={replacement}, replacement_error={self.replacement_error!r})"


@dataclass(frozen=True)
class Rewrapped:
    """What `rewrap` made of a record."""

    record: str = field(repr=False)
    """The record to store. Unless it "moved" or was "layered", it is the one that was given."""
    outcome: RewrapOutcome
    """A record of format 1 or 2 cannot move, so it is "layered" until it is "full".

    One that "may_be_exposed" was altered, or issued by a cheating server: reset its password.
    """
    needs_old_key: bool = False
    """The record names a key other than the active one, and cannot be checked without it."""


@dataclass(frozen=True)
class Unwrapped:
    """What `unwrap` made of a record."""

    hash: str | None = field(repr=False)
    """The hash to store, or None unless the outcome is "unwrapped"."""
    outcome: UnwrapOutcome
    """A record of an "older_format" holds no hash until a login replaces it."""


@dataclass(frozen=True)
class Evaluated:
    """What `evaluate` gives."""

    outputs: list[bytes] = field(repr=False)
    """32 bytes for each input, in order."""
    key_id: str
    public_key: bytes | None
    """The key that the server was held to."""
    assurance: Assurance
    """Where that key came from. "unpinned" is a first use that the folder could not store."""
