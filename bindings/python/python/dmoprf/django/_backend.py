"""Logins in which an unknown user costs what a known one does."""

import inspect
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.contrib.auth import get_backends, get_user_model, user_login_failed
from django.contrib.auth.backends import ModelBackend, RemoteUserBackend
from django.contrib.auth.hashers import make_password
from django.http import HttpRequest
from django.views.decorators.debug import sensitive_variables

from .. import BadRecord, Error
from . import _names, _user
from ._decoys import account_of_name, account_of_user, choose_stand_in, imitate
from ._hasher import Hasher, installed_hasher, is_plain_hash, is_record
from ._requests import after_view

# The backends of these packages check no password.
_BYSTANDERS = {"axes", "guardian", "oauth2_provider", "rules"}

_user.extend_users()  # For a site that does not list the app.


class Backend(ModelBackend):
    """For AUTHENTICATION_BACKENDS, in place of ModelBackend.

    An outage or a throttle raises, so it sends no `user_login_failed` and tries no other backend.
    """

    __module__ = "dmoprf.django"  # allauth names a backend by this, and the settings must match.
    _takes_empty_password = True

    def lookup_form(self, username: str) -> str:
        """The one spelling for all the names that would find the same user.

        It knows MySQL's collations, and any lookup that ignores case. If yours ignores more, so
        must this, or the throttle shows which names exist.
        """
        return _names.lookup_form(get_user_model(), username)

    @sensitive_variables()
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> Any:
        if password is None or not (password or self._takes_empty_password):
            return None
        credentials = kwargs if username is None else {"username": username, **kwargs}
        name, users = self._look_up(request, credentials)
        if name is None:
            return None
        hasher = installed_hasher()
        if hasher is None:  # As in a site's tests, with a fast hasher alone.
            if not users:
                make_password(password)
            matches = (user for user in users if user.check_password(password))
            return next(filter(self._admits, matches), None)

        # Run for known users too, so that the queries do not show who exists.
        stand_in = choose_stand_in(get_user_model(), name)
        has_judged = False
        try:
            if not users:
                imitate(hasher, password, account_of_name(name), stand_in)
            for user in users:
                if _check(hasher, user, password, stand_in) and self._admits(user):
                    return user
                has_judged = True
        except Error:
            if has_judged or self._follows_another_check():
                # A right guess would have logged in, so the site's lock-out must count this one.
                after_view(partial(_report_failure, request, credentials))
            raise
        return None

    @sensitive_variables()
    async def aauthenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> Any:
        # A closure, since error reports would show the arguments in asgiref's frames.
        @sensitive_variables()
        def authenticate() -> Any:
            return self.authenticate(request, username, password, **kwargs)

        return await sync_to_async(authenticate)()

    def _look_up(
        self, request: HttpRequest | None, credentials: dict[str, Any]
    ) -> tuple[str | None, list[Any]]:
        """The name in its lookup form, if one is given, and the users that it finds."""
        model: Any = get_user_model()
        username = credentials.get("username", credentials.get(model.USERNAME_FIELD))
        if username is None:
            return None, []
        try:
            users = [model._default_manager.get_by_natural_key(username)]
        except model.DoesNotExist:
            users = []
        return self.lookup_form(str(username)), users

    def _admits(self, user: Any) -> bool:
        return self.user_can_authenticate(user)

    def _follows_another_check(self) -> bool:
        """Whether an earlier backend, such as one for LDAP, may have refused this password."""
        for backend in get_backends():
            if type(backend) is type(self):
                break
            if may_check_password(type(backend)):
                return True
        return False


def may_check_password(backend: Any) -> bool:
    """Django gives a password to any backend whose signature takes one."""
    package = backend.authenticate.__module__.partition(".")[0]
    if package in _BYSTANDERS or issubclass(backend, RemoteUserBackend):
        return False
    parameters = inspect.signature(backend.authenticate).parameters.values()
    return any(each.name == "password" or each.kind is each.VAR_KEYWORD for each in parameters)


@sensitive_variables()
def _check(hasher: Hasher, user: Any, password: str, stand_in: str) -> bool:
    stored = user.password or ""
    if is_record(stored) and stored.startswith("$"):
        raise BadRecord("Django needs a record without its first `$`: run dmoprf_wrap")
    if is_record(stored) or is_plain_hash(stored):
        return _user.check_charged(user, password)
    imitate(hasher, password, account_of_user(user), stand_in)
    return False


def _report_failure(request: HttpRequest | None, credentials: dict[str, Any]) -> None:
    model: Any = get_user_model()
    names = {"username", "email", "phone", model.USERNAME_FIELD}
    shown = {key: value for key, value in credentials.items() if key in names}
    user_login_failed.send(__name__, credentials=shown, request=request)
