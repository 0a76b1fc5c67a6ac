"""What `manage.py check` says of the settings. It does not call the server."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.hashers import get_hasher
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from .. import Error
from ._columns import STOCK_WIDTH, Column, password_field
from ._hasher import Hasher, installed_hasher
from ._middleware import Middleware
from ._settings import ALLAUTH_BACKEND, import_classes, is_kind_of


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
    return [*_check_hasher(hasher), *_check_column(), *_check_logins(), *_check_oauth()]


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


def _check_column() -> Iterator[checks.CheckMessage]:
    field = password_field()
    width = getattr(field, "max_length", None)
    if width is not None and width < STOCK_WIDTH:
        with suppress(DatabaseError):  # As before the first migration.
            width = Column(field).width
    if width is not None and width < STOCK_WIDTH:
        yield checks.Error(
            f"The password column holds {width} characters, and a record may need {STOCK_WIDTH}.",
            hint="Raise its max_length, or widen it in the database.",
            obj=field,
            id="dmoprf.E004",
        )


def _check_logins() -> Iterator[checks.CheckMessage]:
    from django.contrib.auth.backends import ModelBackend

    from ._backend import Backend, may_check_password

    backends = import_classes(settings.AUTHENTICATION_BACKENDS)
    ours = [each for each in backends if issubclass(each, Backend)]
    others = [each for each in backends if each not in ours]
    suspects = [it for it in others if issubclass(it, ModelBackend) and may_check_password(it)]
    rivals = [it for it in suspects if "password" in inspect.signature(it.authenticate).parameters]
    if any(is_kind_of(each, ALLAUTH_BACKEND) for each in others):
        yield checks.Error(
            "allauth's backend is throttled only for users who exist, which shows who they are.",
            hint="In AUTHENTICATION_BACKENDS, put 'dmoprf.django.allauth.Backend' in place of "
            "allauth's, ModelBackend and 'dmoprf.django.Backend'.",
            id="dmoprf.E005",
        )
    elif ours and (rivals or len(ours) > 1):
        yield checks.Error(
            "Two backends check each password, so a wrong one is charged twice, and the throttle "
            "shows which users exist.",
            hint="In AUTHENTICATION_BACKENDS, keep one of dmoprf's, and no ModelBackend. To find "
            "users in another way, subclass dmoprf's.",
            obj=(rivals or ours)[0].__name__,
            id="dmoprf.E006",
        )
    elif not ours:
        yield checks.Warning(
            "ModelBackend, or a backend like it, shows by its time and throttling which users "
            "exist.",
            hint="In AUTHENTICATION_BACKENDS, put 'dmoprf.django.Backend' in its place.",
            id="dmoprf.W003",
        )
    elif suspects:
        yield checks.Warning(
            "If this backend checks the password field too, a wrong password is charged twice, and "
            "the throttle shows which users exist.",
            hint="If so, subclass dmoprf's instead. If not, as for single sign-on, silence this.",
            obj=suspects[0].__name__,
            id="dmoprf.W006",
        )
    elif backends[-1] not in ours:
        yield checks.Warning(
            "A backend follows dmoprf's, so each login of its users is charged as a wrong password "
            "first, and fails in an outage.",
            hint="Put dmoprf's backend last in AUTHENTICATION_BACKENDS.",
            id="dmoprf.W005",
        )
    if not any(issubclass(each, Middleware) for each in import_classes(settings.MIDDLEWARE)):
        yield checks.Warning(
            "A throttled login or an outage would be a server error, not a 429 or a 503.",
            hint="Add 'dmoprf.django.Middleware' to MIDDLEWARE.",
            id="dmoprf.W004",
        )


def _check_oauth() -> Iterator[checks.CheckMessage]:
    if not apps.is_installed("oauth2_provider"):
        return
    name = getattr(settings, "OAUTH2_PROVIDER", {}).get("CLIENT_SECRET_HASHER", "default")
    with suppress(ValueError):
        if not isinstance(get_hasher(name), Hasher):
            return
    yield checks.Error(
        "django-oauth-toolkit needs a stock hasher for its client secrets. As records they would "
        "be throttled, and left behind by a rotation.",
        hint="In OAUTH2_PROVIDER, set 'CLIENT_SECRET_HASHER' to one of PASSWORD_HASHERS, such as "
        "'pbkdf2_sha256'. For secrets that are records already, run dmoprf_unwrap --model "
        "oauth2_provider.Application --field client_secret --grant -, and pipe in a grant for "
        "unwrap.",
        id="dmoprf.E007",
    )
