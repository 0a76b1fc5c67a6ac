"""Hashing and verifying through the service."""

import asyncio
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Self, overload

from . import _native
from ._custom import CustomDigest, Digest, digest_of
from ._jobs import run, wait
from ._values import Costs, Rewrapped, Unwrapped, Verified


def enrol(
    folder: str | os.PathLike[str],
    server: str,
    invitation: str,
    *,
    ca_certificates: str | None = None,
    allow_http: bool = False,
) -> None:
    """Make a client in `folder`, as `dmoprf client init` does. Run again, it finishes what is left.

    `server` is a URL, and `invitation` is what `dmoprf server invite` printed. `ca_certificates` is
    PEM text to trust for HTTPS, in place of the system's. `allow_http` lets `server` be another
    machine by `http://`, so that the network can read each tag.
    """
    wait(_native.enrol(os.fspath(folder), server, invitation, ca_certificates, allow_http))


class _Client:
    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        costs: Costs | None = None,
        timeout: float | None = None,
        min_layers: int = 1,
        records_only: bool = False,
        hold_failures: bool = True,
        format: str | None = None,
        custom_digest: CustomDigest | None = None,
    ) -> None:
        """Open an enrolled client's folder. This does not call the server.

        With `costs`, a record that has other costs is out of date. `timeout` is the seconds to
        wait for each answer, 90 by default. Every check takes at least `min_layers` evaluations,
        so that its requests do not show which older records have gained layers. With
        `records_only`, `verify` refuses a hash that is not wrapped.

        A failed check is held until the costliest known kind of record would have failed. Turn
        `hold_failures` off only if every `verify_unknown` passes `like`.

        `format` names the format of plain hashes whose text does not say what they are.
        `custom_digest(password, setting)` makes the digest for a record of `dmoprf.custom_hash`.
        It gets the password as `bytes`, and `AsyncPasswords` runs it on a thread.
        """
        if custom_digest is not None and not callable(custom_digest):
            raise TypeError("custom_digest must be a function of the password and the setting")
        # Each process opens the folder for itself, perhaps from another directory.
        self._folder = os.fspath(Path(folder).absolute())
        self._options: dict[str, Any] = {
            "costs": costs,
            "timeout": timeout,
            "min_layers": min_layers,
            "records_only": records_only,
            "hold_failures": hold_failures,
            "format": format,
            "custom_digest": custom_digest,
        }
        numbers = None if costs is None else (costs.memory_kib, costs.passes, costs.lanes)
        settings = self._options | {"costs": numbers, "has_custom_hash": custom_digest is not None}
        self._native = _native.Client(self._folder, timeout, settings)
        self._custom_digest = custom_digest

    def needs_rehash(self, record: str) -> bool:
        """Whether a record or a hash is out of date, so that a match would replace it.

        It makes no request, and goes by the key that was active at the last login.
        """
        return self._native.needs_rehash(record)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._folder!r})"

    def __reduce__(self) -> tuple["partial[Self]", tuple[()]]:
        """A pickle holds the folder's path, and none of its keys."""
        return partial(type(self), self._folder, **self._options), ()


def _listed(items: str | Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


class Passwords(_Client):
    """Hashes and verifies passwords. Threads may share one, and so may forked processes."""

    def hash(self, password: str | bytes) -> str:
        """Make a record under the server's active key."""
        return wait(self._native.hash(password))

    def verify(self, password: str | bytes, record: str, *, cut_at_nul: bool = False) -> Verified:
        """Check a password against a record, or a hash that is not wrapped yet.

        Only a match returns: store its `replacement`, if it has one. A mismatch raises
        WrongPassword, and any other exception leaves the question open. `cut_at_nul` is as for
        `wrap`, and changes nothing for a record.
        """
        digest = self._digest(password, record)
        return Verified(*wait(self._native.verify(password, record, cut_at_nul, digest)))

    def verify_unknown(
        self, password: str | bytes, name: str | bytes, secret: bytes, *, like: str | None = None
    ) -> NoReturn:
        """Do for a user who does not exist what `verify` does for a wrong password, and raise.

        `name` is in the form that you look users up by. `secret` is 32 random bytes, the same on
        all of your machines. With a record or a hash as `like`, it takes that one's time. An
        unreadable one is ignored.
        """
        digest = self._digest(password, like)
        wait(self._native.verify_unknown(password, name, secret, like, digest))
        raise AssertionError("an unknown user matched")

    def _digest(self, password: str | bytes, stored: str | None) -> Digest | None:
        if self._custom_digest is None or stored is None:
            return None
        setting = wait(self._native.custom_setting(password, stored))
        return None if setting is None else digest_of(self._custom_digest, password, setting)

    @overload
    def wrap(self, hashes: str, /, *, cut_at_nul: bool = False) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def wrap(self, hashes: Iterable[str], /, *, cut_at_nul: bool = False) -> list[str]: ...
    def wrap(self, hashes: str | Iterable[str], /, *, cut_at_nul: bool = False) -> str | list[str]:
        """Turn an existing hash into a record, or up to MAX_BATCH of them, all or none.

        `cut_at_nul` says that C's or PHP's `crypt` made them from raw bytes, and stopped at a NUL.
        """
        records = wait(self._native.wrap(_listed(hashes), cut_at_nul))
        return records[0] if isinstance(hashes, str) else records

    @overload
    def rewrap(self, records: str, /, *, grant: str | None = None) -> Rewrapped: ...  # type: ignore[overload-overlap]
    @overload
    def rewrap(self, records: Iterable[str], /, *, grant: str | None = None) -> list[Rewrapped]: ...
    def rewrap(
        self, records: str | Iterable[str], /, *, grant: str | None = None
    ) -> Rewrapped | list[Rewrapped]:
        """Move a record to the active key, or up to MAX_BATCH of them.

        `grant` is the secret that `dmoprf server grant` printed for `rewrap`. Without it, a record
        of format 3 that must move raises BadGrant.
        """
        outcomes = wait(self._native.rewrap(_listed(records), grant))
        done = [Rewrapped(*each) for each in outcomes]
        return done[0] if isinstance(records, str) else done

    @overload
    def unwrap(self, records: str, /, *, grant: str | None = None) -> Unwrapped: ...  # type: ignore[overload-overlap]
    @overload
    def unwrap(self, records: Iterable[str], /, *, grant: str | None = None) -> list[Unwrapped]: ...
    def unwrap(
        self, records: str | Iterable[str], /, *, grant: str | None = None
    ) -> Unwrapped | list[Unwrapped]:
        """Give back the hash in a record, or in up to MAX_BATCH of them. It can be guessed offline.

        `grant` is the secret that `dmoprf server grant` printed for `unwrap`. A record without its
        first `$`, as Django stores it, gives its hash as Django stores that.
        """
        outcomes = wait(self._native.unwrap(_listed(records), grant))
        done = [Unwrapped(*each) for each in outcomes]
        return done[0] if isinstance(records, str) else done


class AsyncPasswords(_Client):
    """`Passwords` for asyncio. Any number of loops may share one, and cancelling hangs up."""

    async def hash(self, password: str | bytes) -> str:
        """See `Passwords.hash`."""
        return await run(lambda: self._native.hash(password))

    async def verify(
        self, password: str | bytes, record: str, *, cut_at_nul: bool = False
    ) -> Verified:
        """See `Passwords.verify`."""
        digest = await self._digest(password, record)
        found = await run(lambda: self._native.verify(password, record, cut_at_nul, digest))
        return Verified(*found)

    async def verify_unknown(
        self, password: str | bytes, name: str | bytes, secret: bytes, *, like: str | None = None
    ) -> NoReturn:
        """See `Passwords.verify_unknown`."""
        digest = await self._digest(password, like)
        await run(lambda: self._native.verify_unknown(password, name, secret, like, digest))
        raise AssertionError("an unknown user matched")

    async def _digest(self, password: str | bytes, stored: str | None) -> Digest | None:
        if self._custom_digest is None or stored is None:
            return None
        setting = await run(lambda: self._native.custom_setting(password, stored))
        if setting is None:
            return None
        return await asyncio.to_thread(digest_of, self._custom_digest, password, setting)

    @overload
    async def wrap(self, hashes: str, /, *, cut_at_nul: bool = False) -> str: ...  # type: ignore[overload-overlap]
    @overload
    async def wrap(self, hashes: Iterable[str], /, *, cut_at_nul: bool = False) -> list[str]: ...
    async def wrap(
        self, hashes: str | Iterable[str], /, *, cut_at_nul: bool = False
    ) -> str | list[str]:
        """See `Passwords.wrap`."""
        records = await run(lambda: self._native.wrap(_listed(hashes), cut_at_nul))
        return records[0] if isinstance(hashes, str) else records

    @overload
    async def rewrap(self, records: str, /, *, grant: str | None = None) -> Rewrapped: ...  # type: ignore[overload-overlap]
    @overload
    async def rewrap(
        self, records: Iterable[str], /, *, grant: str | None = None
    ) -> list[Rewrapped]: ...
    async def rewrap(
        self, records: str | Iterable[str], /, *, grant: str | None = None
    ) -> Rewrapped | list[Rewrapped]:
        """See `Passwords.rewrap`."""
        outcomes = await run(lambda: self._native.rewrap(_listed(records), grant))
        done = [Rewrapped(*each) for each in outcomes]
        return done[0] if isinstance(records, str) else done

    @overload
    async def unwrap(self, records: str, /, *, grant: str | None = None) -> Unwrapped: ...  # type: ignore[overload-overlap]
    @overload
    async def unwrap(
        self, records: Iterable[str], /, *, grant: str | None = None
    ) -> list[Unwrapped]: ...
    async def unwrap(
        self, records: str | Iterable[str], /, *, grant: str | None = None
    ) -> Unwrapped | list[Unwrapped]:
        """See `Passwords.unwrap`."""
        outcomes = await run(lambda: self._native.unwrap(_listed(records), grant))
        done = [Unwrapped(*each) for each in outcomes]
        return done[0] if isinstance(records, str) else done
