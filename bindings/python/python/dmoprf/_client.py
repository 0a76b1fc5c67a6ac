"""The PRF itself through the service, with the server's proof."""

import os
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Self

from . import _native
from ._jobs import Progress, run, wait
from ._values import Assurance, Evaluated

_Found = tuple[list[bytes], str, str | None, Assurance, str | None]


class _Client:
    def __init__(self, folder: str | os.PathLike[str], *, timeout: float | None = None) -> None:
        """Open an enrolled client's folder. `timeout` is the seconds to wait for each answer."""
        # Each process opens the folder for itself, perhaps from another directory.
        self._folder, self._timeout = os.fspath(Path(folder).absolute()), timeout
        self._native = _native.Client(self._folder, timeout, None)

    def _start(
        self,
        tag: str | bytes,
        inputs: Iterable[str | bytes],
        public_key: bytes | None,
        key_id: str | None,
        unverified: bool,
    ) -> "_native.Job[_Found]":
        if isinstance(inputs, str | bytes):
            raise TypeError("evaluate takes a list of inputs; for one, pass [input]")
        tag = tag.encode() if isinstance(tag, str) else tag
        if public_key is not None and not (isinstance(public_key, bytes) and len(public_key) == 32):
            raise ValueError("a public key is 32 bytes; for hex, use bytes.fromhex")
        key = None if public_key is None else public_key.hex()
        return self._native.evaluate(tag, list(inputs), key_id, key, unverified)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._folder!r})"

    def __reduce__(self) -> tuple["partial[Self]", tuple[()]]:
        """A pickle holds the folder's path, and none of its keys."""
        return partial(type(self), self._folder, timeout=self._timeout), ()


class Client(_Client):
    """Evaluates the PRF. Threads may share one, and so may forked processes."""

    def evaluate(
        self,
        tag: str | bytes,
        inputs: Iterable[str | bytes],
        *,
        public_key: bytes | None = None,
        key_id: str | None = None,
        unverified: bool = False,
        progress: Progress | None = None,
    ) -> Evaluated:
        """The PRF of any number of inputs under one tag, all or none.

        It verifies each of the server's proofs, and pins the tag's public key in the folder at
        first use. A changed key or a false proof raises ResponseRejected. `public_key` gives the
        key from elsewhere, `unverified` asks for no proof, and `key_id` names another PRF key than
        the folder's. `progress` is told how many inputs are done.

        A pin that cannot be saved gives a RuntimeWarning. A long list waits out throttles of up to
        a minute.
        """
        return _evaluated(*wait(self._start(tag, inputs, public_key, key_id, unverified), progress))


class AsyncClient(_Client):
    """`Client` for asyncio. Cancelling hangs up."""

    async def evaluate(
        self,
        tag: str | bytes,
        inputs: Iterable[str | bytes],
        *,
        public_key: bytes | None = None,
        key_id: str | None = None,
        unverified: bool = False,
        progress: Progress | None = None,
    ) -> Evaluated:
        """See `Client.evaluate`."""
        start = partial(self._start, tag, inputs, public_key, key_id, unverified)
        return _evaluated(*await run(start, progress))


def _evaluated(
    outputs: list[bytes], key_id: str, key: str | None, assurance: Assurance, warning: str | None
) -> Evaluated:
    if warning:
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return Evaluated(outputs, key_id, None if key is None else bytes.fromhex(key), assurance)
