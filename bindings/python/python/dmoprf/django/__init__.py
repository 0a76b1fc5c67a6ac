"""A hasher, a backend and a middleware for Django, and an app with checks and the jobs."""

from typing import TYPE_CHECKING

from ._hasher import Hasher
from ._middleware import Middleware

if TYPE_CHECKING:
    from ._backend import Backend
else:

    def __getattr__(name: str) -> type:
        # The backend imports models, which Django forbids while it loads this package as an app.
        if name == "Backend":
            from ._backend import Backend

            return Backend
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Backend", "Hasher", "Middleware"]
