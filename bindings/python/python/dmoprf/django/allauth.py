"""A backend for sites with django-allauth."""

from typing import Any

from allauth.account import app_settings
from allauth.account.auth_backends import AuthenticationBackend
from django.http import HttpRequest

from . import _backend

__all__ = ["Backend"]


class _Finder(AuthenticationBackend):  # type: ignore[misc]
    """allauth's own lookups, which here note each user whose password it would check."""

    def __init__(self) -> None:
        self.users: list[Any] = []

    def _check_password(self, user: Any, password: str) -> None:
        if user is not None:
            self.users.append(user)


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
        if "@" in typed and method.EMAIL in methods:
            name, users = typed, [user for user in users if user.get_username().lower() == typed]
        elif typed and method.USERNAME in methods:
            name = typed if name is None else self.lookup_form(typed)
        else:
            name = credentials.get("phone") or name
        return name, list(dict.fromkeys([*users, *finder.users]))

    def _admits(self, user: Any) -> bool:
        if self.user_can_authenticate(user):
            return True
        self._stash_user(user)  # allauth then tells the user that the account is inactive.
        return False
