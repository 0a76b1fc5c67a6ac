"""Records as one of Django's password hashers."""

import logging
import os
import weakref
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import BasePasswordHasher, get_hashers, identify_hasher
from django.core.exceptions import AppRegistryNotReady, ImproperlyConfigured
from django.db.models import IntegerField, UUIDField
from django.utils.translation import gettext_noop as _
from django.views.decorators.debug import sensitive_variables

from .. import BadRecord, Costs, Error, Passwords, PasswordTooLong, WrongPassword, _native
from ._columns import STOCK_WIDTH
from ._errors import for_commands

logger = logging.getLogger("dmoprf")


class _Upgrade:
    """The answer of `must_update`, which `verify` then settles.

    Django asks `must_update`, calls `verify`, and only then tests the answer and calls `encode`.
    Whether there is a replacement is known only after `verify`, which makes it. So an upgrade takes
    no further request and cannot fail, and a record that must stay is left alone.
    """

    def __init__(self, encoded: str, is_due: bool) -> None:
        self.encoded = encoded
        self.is_due = is_due
        self.password: str | bytes | None = None
        self.replacement: str | None = None

    def __bool__(self) -> bool:
        return self.is_due


# Weak, so that the password goes when Django's check returns.
_upgrade: ContextVar[weakref.ref[_Upgrade]] = ContextVar("dmoprf upgrade")


def _current_upgrade() -> _Upgrade | None:
    reference = _upgrade.get(None)
    return reference() if reference else None


@lru_cache(maxsize=8)
def _open(folder: str, costs: Costs | None, timeout: float) -> Passwords:
    return Passwords(folder, costs=costs, timeout=timeout, hold_failures=not _can_imitate())


def _can_imitate() -> bool:
    """Whether the backend can spread unknown names over stored records, and so needs no hold."""
    try:
        key: Any = get_user_model()._meta.pk
    except (AppRegistryNotReady, ImproperlyConfigured):  # A script that only hashes.
        return False
    while key.is_relation:
        key = key.target_field
    return isinstance(key, IntegerField | UUIDField)


class Hasher(BasePasswordHasher):
    """For PASSWORD_HASHERS. Any failure but a wrong password raises a `dmoprf.Error`."""

    algorithm = "dmoprf"
    costs: Costs | None = None
    timeout: float = 8
    """Seconds for each answer. The requests of a login must fit in gunicorn's 30."""

    @property
    def passwords(self) -> Passwords:
        """The client in DMOPRF_DIR."""
        folder = getattr(settings, "DMOPRF_DIR", None)
        if not folder or not isinstance(folder, str | os.PathLike):
            raise ImproperlyConfigured("Set DMOPRF_DIR to the path of the client's folder.")
        return _open(os.fspath(folder), self.costs, self.timeout)

    @sensitive_variables()
    def encode(self, password: str | bytes, salt: str | None = None) -> str:
        """Make a record. It draws a salt of its own, so no two are the same."""
        upgrade = _current_upgrade()
        if upgrade is not None and upgrade.replacement and upgrade.password is password:
            record, upgrade.replacement = upgrade.replacement, None
        else:
            try:
                record = self.passwords.hash(password)
            except Error as error:
                raise for_commands(error) from None
        return record.removeprefix("$")

    @sensitive_variables()
    def verify(self, password: str | bytes, encoded: str) -> bool:
        upgrade = _current_upgrade()
        if upgrade is None or upgrade.encoded != encoded:
            upgrade = _Upgrade(encoded, False)
        upgrade.is_due = False
        try:
            verified = self.passwords.verify(password, encoded)
        except (WrongPassword, PasswordTooLong):
            return False
        if verified.replacement_error:
            logger.warning("A record was not upgraded: %s", verified.replacement_error)
        record = (verified.replacement or "").removeprefix("$")
        # After a match on part of a password, the record holds the old hash and may be too long.
        if record and (not verified.replacement_error or len(record) <= STOCK_WIDTH):
            upgrade.is_due = True
            upgrade.password, upgrade.replacement = password, record
        return True

    def must_update(self, encoded: str) -> Any:
        """Return an object that acts as a bool, and that `verify` settles. It makes no request."""
        upgrade = _Upgrade(encoded, self.passwords.needs_rehash(encoded))
        _upgrade.set(weakref.ref(upgrade))
        return upgrade

    def harden_runtime(self, password: str, encoded: str) -> None:
        """Nothing: a second evaluation would charge a wrong password twice."""

    def decode(self, encoded: str) -> dict[str, Any]:
        """What is safe to show of a record. Its salt and hash stay inside it."""
        keys, inner_hash, costs, is_wrapped = _native.summary(encoded)
        return {
            "algorithm": self.algorithm,
            "keys": keys,
            "inner_hash": inner_hash,
            "costs": dict(costs),
            "is_wrapped": is_wrapped,
            "salt": None,
            "hash": None,
        }

    def safe_summary(self, encoded: str) -> dict[Any, Any]:
        try:
            decoded = self.decode(encoded)
        except BadRecord as error:
            return {_("algorithm"): self.algorithm, _("error"): str(error)}
        return {
            _("algorithm"): self.algorithm,
            _("keys"): ", ".join(decoded["keys"]),
            _("wrapped hash") if decoded["is_wrapped"] else _("inner hash"): decoded["inner_hash"],
            **decoded["costs"],
        }


def installed_hasher() -> Hasher | None:
    return next((hasher for hasher in get_hashers() if isinstance(hasher, Hasher)), None)


def is_record(encoded: str) -> bool:
    """Whether it claims to be one, with or without the first `$`."""
    return encoded.removeprefix("$").startswith(f"{Hasher.algorithm}$")


def is_plain_hash(encoded: str) -> bool:
    """Whether another of the site's hashers reads it."""
    try:
        identify_hasher(encoded)
    except ValueError:
        return False
    return not is_record(encoded)
