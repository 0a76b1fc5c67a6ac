"""Keeping sessions open when dmoprf's backend comes or goes.

Each session names its backend, and Django ends one whose backend is not listed. So sessions keep
naming the stock backend, which counts as listed for as long as ours stands in for it.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY
from django.utils.module_loading import import_string

MODEL_BACKEND = "django.contrib.auth.backends.ModelBackend"
ALLAUTH_BACKEND = "allauth.account.auth_backends.AuthenticationBackend"
OUR_BACKEND = "dmoprf.django.Backend"
STOCK_BACKENDS = {OUR_BACKEND: MODEL_BACKEND, "dmoprf.django.allauth.Backend": ALLAUTH_BACKEND}


class _Backends(list[str]):
    """AUTHENTICATION_BACKENDS. Only `in` differs, which Django uses for sessions alone."""

    def __contains__(self, path: object) -> bool:
        if super().__contains__(path):
            return True
        if path not in (MODEL_BACKEND, ALLAUTH_BACKEND, OUR_BACKEND):
            return False
        return any(_stands_in(backend, str(path)) for backend in import_classes(self))


def _stands_in(backend: type, path: str) -> bool:
    """Whether it is ours, and would give a session the same user as the one at `path` does."""
    if not is_kind_of(backend, OUR_BACKEND) or not is_kind_of(backend, path):
        return False
    methods = "get_user", "aget_user", "user_can_authenticate"
    return all(getattr(backend, name) is getattr(import_string(path), name) for name in methods)


def accept_stock_backends(setting: str = "AUTHENTICATION_BACKENDS", **kwargs: Any) -> None:
    """Also a receiver of `setting_changed`."""
    if setting == "AUTHENTICATION_BACKENDS":
        settings.AUTHENTICATION_BACKENDS = _Backends(settings.AUTHENTICATION_BACKENDS)


def name_stock_backend(request: Any = None, **kwargs: Any) -> None:
    """A receiver of `user_logged_in`, which token views send with no session."""
    session = getattr(request, "session", {})
    if stock := STOCK_BACKENDS.get(session.get(BACKEND_SESSION_KEY, "")):
        session[BACKEND_SESSION_KEY] = stock


def is_kind_of(kind: type, path: str) -> bool:
    """`issubclass`, for a class whose package may be absent."""
    return any(f"{base.__module__}.{base.__name__}" == path for base in kind.__mro__)


def import_classes(paths: Iterable[str]) -> list[type]:
    found = []
    for path in paths:
        with suppress(ImportError):
            found.append(import_string(path))
    return [each for each in found if isinstance(each, type)]
