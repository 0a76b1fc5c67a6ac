"""The methods of AbstractBaseUser that records change.

They are set on that class, since a site cannot subclass the stock user model. A model's own
methods still come first.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY, hashers
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sessions.backends import db
from django.core.exceptions import SynchronousOnlyOperation
from django.db import router
from django.utils.crypto import constant_time_compare
from django.utils.encoding import force_bytes
from django.views.decorators.debug import sensitive_variables

from .. import BadRecord, Error, _native
from ._columns import Column
from ._decoys import account_of_user, charge_for_plain_hash
from ._hasher import installed_hasher, is_plain_hash, logger
from ._requests import after_view, current_session

_BCRYPT_LIMIT = 72

_stock_check = AbstractBaseUser.check_password
_stock_hash = AbstractBaseUser.get_session_auth_hash
_stock_fallbacks = AbstractBaseUser.get_session_auth_fallback_hash

_is_charged = ContextVar("dmoprf guess is charged", default=False)


def extend_users() -> None:
    for method in (
        check_password,
        acheck_password,
        get_session_auth_hash,
        get_session_auth_fallback_hash,
    ):
        setattr(AbstractBaseUser, method.__name__, method)


def get_session_auth_hash(self: Any) -> str:
    """Django's is an HMAC of the whole field. That changes in a rewrap, and the old one then tests
    guesses for a thief with the old key. This one is of the record's random parts alone.
    """
    return _hash_of_record(self) or _stock_hash(self)


def get_session_auth_fallback_hash(self: Any) -> Iterator[str]:
    """Django asks only when a session's hash is not the user's, and renews it on a match."""
    yield from _stock_fallbacks(self)
    if not (base := _hash_of_record(self)):
        return
    current = self.get_session_auth_hash()
    # A model that mixes in more, such as a nonce, does so to end the sessions that lack it.
    if current == base:
        yield _stock_hash(self)  # Sessions from before this hash was in use.
        for secret in settings.SECRET_KEY_FALLBACKS:
            yield _hash_of_record(self, secret)
    # A job may have moved the session since this request, or this worker's cache, read it.
    session = current_session()
    if isinstance(session, db.SessionStore) and (stale := session.get(HASH_SESSION_KEY)):
        with suppress(SynchronousOnlyOperation):
            row = db.SessionStore.load(type(session)(session.session_key))
            if constant_time_compare(row.get(HASH_SESSION_KEY, ""), current):
                yield stale


def _hash_of_record(user: Any, secret: str | bytes | None = None) -> str:
    """The model's own hash, with the record's identity as the field. Empty without a record."""
    try:
        identity = _native.identity(user.password or "")
    except BadRecord:
        return ""
    stand_in = copy.copy(user)
    stand_in.password = f"dmoprf identity {identity.hex()}"
    return str(stand_in._get_session_auth_hash(secret=secret))


@sensitive_variables()
def check_charged(user: Any, password: str) -> bool:
    """`user.check_password`, charged once whether or not the model's own method calls ours."""
    _charge(user)
    token = _is_charged.set(True)
    try:
        return bool(user.check_password(password))
    finally:
        _is_charged.reset(token)


@sensitive_variables()
def check_password(self: Any, raw_password: str) -> bool:
    """Django's, but a guess at a plain hash is charged, and an upgrade overwrites no change."""
    if installed_hasher() is None:
        return _stock_check(self, raw_password)
    _charge(self)
    try:
        return hashers.check_password(raw_password, self.password, partial(_upgrade, self))
    except UnicodeEncodeError:  # A lone surrogate, which no stock hash has.
        return False


@sensitive_variables()
async def acheck_password(self: Any, raw_password: str) -> bool:
    # A closure, since error reports would show the arguments in asgiref's frames.
    @sensitive_variables()
    def check() -> bool:
        return check_password(self, raw_password)

    return await sync_to_async(check)()


def _charge(user: Any) -> None:
    if is_plain_hash(user.password or "") and not _is_charged.get():
        charge_for_plain_hash(account_of_user(user))


@sensitive_variables()
def _upgrade(user: Any, password: str) -> None:
    old = user.password
    if old.startswith("bcrypt$") and len(force_bytes(password)) >= _BCRYPT_LIMIT:
        return  # The rest was not checked, so a typo there would become the password.
    database = router.db_for_write(type(user), instance=user)
    column = Column(user._meta.get_field("password"), database)
    try:
        new = hashers.make_password(password)
        if not column.swap(column.key_of(user), old, new):
            # If the same login was sent twice, this one's session must match the other's record.
            new = column.read(column.key_of(user))
            if not hashers.check_password(password, new):
                return
    except Error as error:
        logger.warning("A hash was not upgraded: %s", error)
        return
    before = copy.copy(user)
    user.password = new
    _keep_session(before, copy.copy(user), column)


def _keep_session(before: Any, after: Any, column: Column) -> None:
    """A user who confirms a password while logged in stays so, though that upgrades it."""
    session = current_session()

    def move(source: Any, target: Any) -> None:
        if constant_time_compare(session.get(HASH_SESSION_KEY, ""), source.get_session_auth_hash()):
            session[HASH_SESSION_KEY] = target.get_session_auth_hash()

    def move_back_if_undone() -> None:
        if column.read(column.key_of(before)) == before.password:
            move(after, before)

    if session is not None:
        move(before, after)
        after_view(move_back_if_undone)
