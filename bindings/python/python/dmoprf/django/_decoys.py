"""Guesses that no record takes: at unknown names, and at hashes that are not wrapped yet."""

import random
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import get_hasher, identify_hasher
from django.utils.crypto import salted_hmac
from django.views.decorators.debug import sensitive_variables

from .. import PasswordTooLong, WrongPassword
from ._hasher import Hasher, is_plain_hash, is_record


def account_of_name(name: str) -> bytes:
    """Whose rate pays for a guess at a name that finds no user."""
    return b"name " + name.encode("utf-8", "surrogatepass")


def account_of_user(user: Any) -> bytes:
    """Whose rate pays for a guess at a user who has no record, by whatever name."""
    return f"user {user.pk}".encode()


def charge_for_plain_hash(account: bytes) -> None:
    """Pay for a guess before a stock hasher checks it, since that cannot be throttled.

    A site that is leaving pays nothing, or its users would use up their rates by logging in.
    """
    hasher = get_hasher()
    if isinstance(hasher, Hasher):
        _charge(hasher, "", account, None)


@sensitive_variables()
def imitate(hasher: Hasher, password: str, account: bytes, stand_in: str) -> None:
    """Spend what a wrong password for the stand-in does, from the account's own rate."""
    if is_plain_hash(stand_in):
        charge_for_plain_hash(account)
        # The stand-in is another user's hash, so damage to it must not fail this login.
        with suppress(Exception):
            identify_hasher(stand_in).verify(password, stand_in)
    elif is_record(stand_in) or get_hasher() is hasher:
        _charge(hasher, password, account, stand_in)
    else:
        with suppress(Exception):
            get_hasher().encode(password, get_hasher().salt())


def choose_stand_in(model: Any, name: str) -> str:
    """The stored password of some user, whom only the name and SECRET_KEY choose.

    A wrapped PBKDF2 takes several times as long as a new record. Unknown names imitate their
    stand-ins, so their times are spread as real users' are, if primary keys are evenly spread.
    """
    rows = model._default_manager.order_by("pk").values_list("pk", "password")
    first, last = rows.first(), rows.last()
    if first is None or last is None:
        return ""
    seed = _keyed("stand-ins", account_of_name(name))
    start: int | UUID
    if isinstance(first[0], int):
        start = first[0] + _steady_choice(seed, last[0] - first[0] + 1)
    elif isinstance(first[0], UUID):
        low, high = sorted((first[0].int, last[0].int))
        start = UUID(int=low + _steady_choice(seed, high - low + 1))
    else:
        start = first[0]
    return str((rows.filter(pk__gte=start).first() or first)[1] or "")


@sensitive_variables()
def _charge(hasher: Hasher, password: str, account: bytes, like: str | None) -> None:
    secret = _keyed("unknown users", b"")
    with suppress(WrongPassword, PasswordTooLong):
        hasher.passwords.verify_unknown(password, account, secret, like=like)


def _keyed(purpose: str, value: bytes) -> bytes:
    """32 bytes from SECRET_KEY, which all of a site's workers share."""
    return salted_hmac(f"dmoprf.django {purpose}", value, algorithm="sha256").digest()


def _steady_choice(seed: bytes, count: int) -> int:
    """Jump consistent hashing: a number below `count` that seldom changes as `count` grows."""
    draws, choice = random.Random(seed), 0
    while (jump := int((choice + 1) / (1 - draws.random()))) < count:
        choice = max(jump, choice + 1)
    return min(choice, count - 1)
