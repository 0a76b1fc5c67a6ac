"""What `manage.py check` says of the settings. It does not call the server."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import get_hasher
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from .. import Error
from ._hasher import Hasher, installed_hasher
from ._middleware import Middleware

STOCK_COLUMN = 128


def check_setup(**kwargs: Any) -> list[checks.CheckMessage]:
    hasher = installed_hasher()
    if hasher is None:
        # Not an error, since a site's tests may list a fast hasher alone.
        return [
            checks.Warning(
                "PASSWORD_HASHERS lacks dmoprf's hasher, so no record can be checked.",
                hint="Put 'dmoprf.django.Hasher' first in it.",
                id="dmoprf.W001",
            )
        ]
    return [*_check_hasher(hasher), *_check_logins()]


def _check_hasher(hasher: Hasher) -> Iterator[checks.CheckMessage]:
    hint = "`dmoprf client init` makes the folder, and the site's user must be able to read it."
    try:
        _ = hasher.passwords
    except ImproperlyConfigured as error:
        yield checks.Error(str(error), hint=hint, id="dmoprf.E001")
    except Error as error:
        yield checks.Error(f"DMOPRF_DIR cannot be used: {error}", hint=hint, id="dmoprf.E002")
    except ValueError as error:
        yield checks.Error(f"The hasher's options are wrong: {error}", id="dmoprf.E003")

    if get_hasher() is not hasher:
        yield checks.Warning(
            "dmoprf's hasher is not first in PASSWORD_HASHERS, so each login replaces a record "
            "with a plain hash.",
            hint="Put it first, unless you are leaving dmoprf.",
            id="dmoprf.W002",
        )
    field = get_user_model()._meta.get_field("password")
    length = getattr(field, "max_length", None)
    if length is not None and length < STOCK_COLUMN:
        yield checks.Error(
            f"The password column holds {length} characters, and a record may need {STOCK_COLUMN}.",
            hint="Raise its max_length.",
            obj=field,
            id="dmoprf.E004",
        )


def _check_logins() -> Iterator[checks.CheckMessage]:
    from django.contrib.auth.backends import ModelBackend

    from ._backend import Backend

    backends = _classes(settings.AUTHENTICATION_BACKENDS)
    ours = [issubclass(each, Backend) for each in backends]
    # A subclass with its own `authenticate` may check no password, as RemoteUserBackend does.
    is_stock = [
        getattr(each, "authenticate", None) is ModelBackend.authenticate for each in backends
    ]
    if any(is_stock) or not any(ours):
        yield checks.Warning(
            "ModelBackend, or a backend like it, shows by its time and throttling which users "
            "exist, and beside dmoprf's it charges each wrong password twice.",
            hint="In AUTHENTICATION_BACKENDS, put 'dmoprf.django.Backend' in its place.",
            id="dmoprf.W003",
        )
    elif not ours[-1]:
        yield checks.Warning(
            "A backend follows dmoprf's, so each login of its users is charged as a wrong password "
            "first, and fails in an outage.",
            hint="Put 'dmoprf.django.Backend' last in AUTHENTICATION_BACKENDS.",
            id="dmoprf.W005",
        )
    if not any(issubclass(each, Middleware) for each in _classes(settings.MIDDLEWARE)):
        yield checks.Warning(
            "A throttled login or an outage would be a server error, not a 429 or a 503.",
            hint="Add 'dmoprf.django.Middleware' to MIDDLEWARE.",
            id="dmoprf.W004",
        )


def _classes(paths: Iterable[str]) -> list[type]:
    found = []
    for path in paths:
        with suppress(ImportError):
            found.append(import_string(path))
    return [each for each in found if isinstance(each, type)]
