"""A backend for sites with django-allauth."""

from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import get_adapter
from allauth.account.auth_backends import AuthenticationBackend
from django.contrib.auth import get_user_model
from django.http import HttpRequest

from . import _backend
from ._names import SAMPLES

__all__ = ["Backend"]


class _Finder(AuthenticationBackend):  # type: ignore[misc]
    """allauth's own lookups, which here note each user whose password it would check."""

    def __init__(self) -> None:
        self.users: list[Any] = []

    def _check_password(self, user: Any, password: str) -> None:
        if user is not None:
            self.users.append(user)


def _names_are_phones() -> bool:
    """Try it on one of the first users, since only the site's adapter knows where numbers lie."""
    for user in get_user_model()._default_manager.order_by("pk")[:SAMPLES]:
        if (name := str(user.get_username())).startswith("+"):
            return bool(get_adapter().get_user_by_phone(name) == user)
    return False


class Backend(_backend.Backend, AuthenticationBackend):  # type: ignore[misc]
    """For AUTHENTICATION_BACKENDS, in place of both allauth's backend and ModelBackend."""

    model_backend = True
    """Whether it also finds users as ModelBackend does, which the admin's login needs."""

    _takes_empty_password = False

    def _look_up(
        self, request: HttpRequest | None, credentials: dict[str, Any]
    ) -> tuple[str | None, list[Any]]:
        """Spellings must find the same users exactly if they would share an unknown name's rate."""
        name, users = super()._look_up(request, credentials) if self.model_backend else (None, [])
        # allauth ignores case alone, but asks the database first, whose idea of case is another.
        lowered = {
            key: str(credentials[key]).lower()
            for key in ("username", "email")
            if credentials.get(key)
        }
        finder = _Finder()
        finder._authenticate(request, **credentials | lowered)

        typed = next(iter(lowered.values()), "")
        methods, method = app_settings.LOGIN_METHODS, app_settings.LoginMethod
        phone = credentials.get("phone") if method.PHONE in methods else None
        # Lookups of different kinds find different users, so they must not share a rate.
        kind = "name"
        if phone and _names_are_phones():
            name = self.lookup_form(str(phone))
        elif phone:
            kind, name = "phone", str(phone)
        elif "@" in typed and method.EMAIL in methods:
            kind, name = "email", typed
            users = [user for user in users if user.get_username().lower() == typed]
        elif "username" in lowered and method.USERNAME in methods:
            name = typed if name is None else self.lookup_form(typed)
        found = list(dict.fromkeys([*users, *finder.users]))
        return None if name is None else f"{kind} {name}", found

    def _admits(self, user: Any) -> bool:
        if self.user_can_authenticate(user):
            return True
        self._stash_user(user)  # allauth then tells the user that the account is inactive.
        return False
