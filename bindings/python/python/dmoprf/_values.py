"""What the calls take and return."""

from dataclasses import dataclass, field
from typing import Final, Literal

from . import _native

MAX_BATCH: Final[int] = _native.MAX_BATCH
"""The most hashes or records in one call of `wrap` or `rewrap`."""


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
    """The record to store in place of one whose key, costs or inner hash are out of date."""
    replacement_error: Exception | None
    """Why an out-of-date record has no replacement. The login stands."""

    def __repr__(self) -> str:
        replacement = None if self.replacement is None else "..."
        return f"Verified(replacement={replacement}, replacement_error={self.replacement_error!r})"


@dataclass(frozen=True)
class Rewrapped:
    """What `rewrap` made of a record."""

    record: str = field(repr=False)
    """The record to store. Unless the outcome is "layered", it is the one that was given."""
    outcome: Literal["layered", "already_there", "full"]
    """A full record has no room for a layer, and only its password can move it."""
