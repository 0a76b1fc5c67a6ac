"""The linear suite with the server's proof that it evaluated honestly: bytes in, bytes out.

A client that knows a tag's public key gets the PRF's output under that key, or ResponseRejected.
Whatever else is refused raises ValueError. The server must limit the evaluations for each tag.
"""

from collections.abc import Iterable

from . import _native
from .exceptions import ResponseRejected

__all__ = ["ResponseRejected", "Server", "batch_blind", "batch_finalize", "blind", "finalize"]


def blind(tag: bytes, input: bytes, *, context: bytes = b"") -> tuple[bytes, bytes]:
    """Return a state to keep, which is as secret as the input, and a request to send.

    The server needs the same tag and context. The context ties both proofs to one use, such as a
    session, and does not enter the output.
    """
    return batch_blind([(tag, input)], context=context)


def batch_blind(
    queries: Iterable[tuple[bytes, bytes]], *, context: bytes = b""
) -> tuple[bytes, bytes]:
    """`blind`, for up to MAX_BATCH pairs of a tag and an input."""
    return _native.blind_batch(list(queries), context)


def finalize(state: bytes, response: bytes, public_key: bytes) -> bytes:
    """Verify the server's proof, and only then decrypt the PRF's output, of 32 bytes."""
    return batch_finalize(state, response, [public_key])[0]


def batch_finalize(state: bytes, response: bytes, public_keys: Iterable[bytes]) -> list[bytes]:
    """Verify every proof, and only then decrypt any. It takes the key of each input's tag."""
    return _native.verify_and_finalize(state, response, list(public_keys))


class Server:
    """The PRF's key: a new one, or one that `to_bytes` saved, here or in `linear`."""

    def __init__(self, key: bytes | None = None) -> None:
        self._native = _native.LinearServer(key)

    def to_bytes(self) -> bytes:
        """Encode the key. The bytes are secret."""
        return self._native.to_bytes()

    def public_key(self, tag: bytes) -> bytes:
        """The 32 bytes that hold this server to its key under the tag. They never change."""
        return _native.public_key(self._native, tag)

    def blind_evaluate(self, tag: bytes, request: bytes, *, context: bytes = b"") -> bytes:
        """Check a request's proof, and return the response with a proof of its own."""
        return self.batch_blind_evaluate([tag], request, context=context)

    def batch_blind_evaluate(
        self, tags: Iterable[bytes], request: bytes, *, context: bytes = b""
    ) -> bytes:
        """`blind_evaluate`, with the tag of each input."""
        return _native.evaluate_with_proof(self._native, list(tags), request, context)

    def evaluate(self, tag: bytes, input: bytes) -> bytes:
        """The PRF in the clear: the output that a client gets for this tag and input."""
        return self._native.evaluate(tag, input)
