"""The linear suite without I/O: bytes in, bytes out. Whatever is refused raises ValueError.

The caller must authenticate responses, and limit the evaluations for each tag.
"""

from . import _native

__all__ = ["Server", "blind", "finalize"]


def blind(tag: bytes, input: bytes, *, context: bytes = b"") -> tuple[bytes, bytes]:
    """Return a state to keep, which is as secret as the input, and a request to send.

    The server needs the same tag and context. The context ties the proof to one use, such as a
    session, and does not enter the output.
    """
    return _native.blind(tag, input, context)


def finalize(state: bytes, response: bytes) -> bytes:
    """Return the PRF's output, of 32 bytes."""
    return _native.finalize(state, response)


class Server:
    """The PRF's key: a new one, or one that `to_bytes` saved."""

    def __init__(self, key: bytes | None = None) -> None:
        self._native = _native.LinearServer(key)

    def to_bytes(self) -> bytes:
        """Encode the key. The bytes are secret."""
        return self._native.to_bytes()

    def blind_evaluate(self, tag: bytes, request: bytes, *, context: bytes = b"") -> bytes:
        """Check a request's proof, and return the response."""
        return self._native.blind_evaluate(tag, request, context)

    def evaluate(self, tag: bytes, input: bytes) -> bytes:
        """The PRF in the clear: the output that a client gets for this tag and input."""
        return self._native.evaluate(tag, input)
