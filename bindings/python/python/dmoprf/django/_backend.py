"""Logins in which an unknown user costs what a known one does."""

import random
from contextlib import suppress
from typing import Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.contrib.auth import get_user_model, user_login_failed
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.hashers import check_password, identify_hasher, make_password
from django.db import router
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.views.decorators.debug import sensitive_variables

from .. import BadRecord, Error, Passwords, PasswordTooLong, WrongPassword
from ._hasher import installed_hasher, is_record, logger

_BCRYPT_LIMIT = 72


class Backend(ModelBackend):
    """For AUTHENTICATION_BACKENDS, in place of ModelBackend.

    An outage or a throttle raises, so it sends no `user_login_failed` and tries no other backend.
    """

    def lookup_form(self, username: str) -> str:
        """The one spelling for all the names that would find the same user.

        If your lookup ignores case, so must this, or the throttle shows which names exist.
        """
        return username

    @sensitive_variables()
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> Any:
        hasher = installed_hasher()
        if hasher is None:  # As in a site's tests, with a fast hasher alone.
            return super().authenticate(request, username, password, **kwargs)
        model: Any = get_user_model()
        if username is None:
            username = kwargs.get(model.USERNAME_FIELD)
        if username is None or password is None:
            return None

        name = self.lookup_form(str(username)).encode("utf-8", "surrogatepass")
        # Run for known users too, so that the queries do not show who exists.
        stand_in = _stand_in(model, name)
        try:
            user = model._default_manager.get_by_natural_key(username)
        except model.DoesNotExist:
            user = None
        stored = (user.password or "") if user is not None else ""

        if user is not None and is_record(stored):
            if stored.startswith("$"):
                raise BadRecord("Django needs a record without its first `$`: run dmoprf_wrap")
            matches = _check(user, password)
        elif user is not None and _is_unwrapped(stored):
            # Only the site's own hasher knows whether it adds a pepper to a stock format.
            matches = _check(user, password)
            try:
                if not matches:
                    _charge(hasher.passwords, password, name, None)
            except Error:
                # A right password would have logged in, so the site's lock-out must count this
                # guess.
                credentials = {"username": username, model.USERNAME_FIELD: username}
                user_login_failed.send(__name__, credentials=credentials, request=request)
                raise
        else:
            if _is_unwrapped(stand_in):
                # The stand-in is another user's hash, so damage to it must not fail this login.
                with suppress(Exception):
                    identify_hasher(stand_in).verify(password, stand_in)
            _charge(hasher.passwords, password, name, stand_in if is_record(stand_in) else None)
            matches = False
        return user if matches and self.user_can_authenticate(user) else None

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


def _is_unwrapped(stored: str) -> bool:
    """Whether another of the site's hashers reads it."""
    try:
        identify_hasher(stored)
    except ValueError:
        return False
    return not is_record(stored)


@sensitive_variables()
def _check(user: Any, password: str) -> bool:
    """As `user.check_password`, whose upgrade would overwrite a password that changed meanwhile."""
    stored = user.password
    if type(user).check_password is not AbstractBaseUser.check_password:
        return bool(user.check_password(password))  # It may refuse for reasons of its own.

    @sensitive_variables()
    def upgrade(password: str) -> None:
        if stored.startswith("bcrypt$") and len(password.encode()) >= _BCRYPT_LIMIT:
            return  # The rest was not checked, so a typo there would become the password.
        try:
            record = make_password(password)
        except Error as error:
            logger.warning("A hash was not upgraded: %s", error)
            return
        # Through a child model, Django would select first and then update without the condition.
        model = user._meta.get_field("password").model
        users = model._base_manager.using(router.db_for_write(type(user), instance=user))
        if users.filter(pk=getattr(user, model._meta.pk.attname), password=stored).update(
            password=record
        ):
            user.password = record

    try:
        return check_password(password, stored, upgrade)
    except UnicodeEncodeError:  # A lone surrogate, which no stock hash has.
        return False


def _charge(passwords: Passwords, password: str, name: bytes, like: str | None) -> None:
    """Spend what a wrong password for a record does, from the name's own rate."""
    secret = _keyed("unknown users", b"")
    with suppress(WrongPassword, PasswordTooLong):
        passwords.verify_unknown(password, name, secret, like=like)


def _keyed(purpose: str, value: bytes) -> bytes:
    """32 bytes from SECRET_KEY, which all of a site's workers share."""
    return salted_hmac(f"dmoprf.django {purpose}", value, algorithm="sha256").digest()


def _stand_in(model: Any, name: bytes) -> str:
    """The stored password of some user, whom only the name and SECRET_KEY choose.

    A wrapped PBKDF2 takes several times as long as a new record. Unknown names imitate their
    stand-ins, so their times are spread as real users' are, if primary keys are evenly spread.
    """
    rows = model._default_manager.order_by("pk").values_list("pk", "password")
    first, last = rows.first(), rows.last()
    if first is None or last is None:
        return ""
    seed = _keyed("stand-ins", name)
    start: int | UUID
    if isinstance(first[0], int):
        start = first[0] + _steady_choice(seed, last[0] - first[0] + 1)
    elif isinstance(first[0], UUID):
        low, high = sorted((first[0].int, last[0].int))
        start = UUID(int=low + _steady_choice(seed, high - low + 1))
    else:
        start = first[0]
    return str((rows.filter(pk__gte=start).first() or first)[1] or "")


def _steady_choice(seed: bytes, count: int) -> int:
    """Jump consistent hashing: a number below `count` that seldom changes as `count` grows."""
    draws, choice = random.Random(seed), 0
    while (jump := int((choice + 1) / (1 - draws.random()))) < count:
        choice = max(jump, choice + 1)
    return min(choice, count - 1)
