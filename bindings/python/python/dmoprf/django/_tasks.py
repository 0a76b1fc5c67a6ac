"""What wrapping, rewrapping and unwrapping each make of a stored password."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from django.contrib.auth.hashers import get_hasher, get_hashers, identify_hasher, is_password_usable
from django.db.models import Q, TextField
from django.db.models.functions import Cast, Left
from django.db.models.lookups import Exact
from django.utils.crypto import get_random_string

from .. import BadGrant, BadRecord, Passwords, Rewrapped, Unwrapped, WrongPassword, _native
from ._columns import Column
from ._hasher import Hasher, is_record


@dataclass(frozen=True)
class Fate:
    """What becomes of a row: its line in the tally, and the value to store, if any."""

    label: str
    value: str | None = field(default=None, repr=False)
    is_left: bool = False
    """The row could not be changed as asked."""
    needs_old_key: bool = False


def left(reason: str) -> Fate:
    return Fate(reason, is_left=True)


TOO_LONG = left("the record would not fit the column; widen that to 255, or let a login replace it")
UNCHANGED = {
    "already_there": Fate("already under the active key"),
    "full": left("the record has no room for another key; a login replaces it"),
    "older_format": left("the record has an older format, with no hash in it; a login replaces it"),
    "may_be_exposed": left("the record does not match its key, and may be exposed; reset it"),
    "key_retired": left("the record's key is retired or destroyed; bring that back, or reset it"),
}
LAYER_LENGTH = 20
# Django's hasher for each inner hash that it has one for.
ALGORITHMS = {
    "argon2id": "argon2",
    "argon2i": "argon2",
    "bcrypt": "bcrypt",
    "django-bcrypt-sha256": "bcrypt_sha256",
    "pbkdf2-sha1": "pbkdf2_sha1",
    "pbkdf2-sha256": "pbkdf2_sha256",
    "scrypt": "scrypt",
    "md5": "md5",
}


class Task(ABC):
    keeps_changing = left("it keeps changing; run this again")
    field_names = ""
    """Other columns are searched for work if their names match this, as all do by default."""
    elsewhere: str
    """What such work is."""

    def __init__(
        self, passwords: Passwords, column: Column, *, dry_run: bool, grant: str | None
    ) -> None:
        self.passwords = passwords
        self.column = column
        self.dry_run = dry_run
        self.grant = grant
        self.trials: dict[str, Fate | None] = {}
        self.forecasts: dict[tuple[str, ...], Fate] = {}

    def without_server(self, stored: str | None) -> Fate | None:
        """The row's fate, or None if that takes a request."""
        if not stored or not is_password_usable(stored):
            return Fate("without a password")
        if not is_record(stored):
            return self.for_hash(stored)
        try:
            _native.summary(stored)
        except BadRecord as error:
            return left(f"a bad record: {error}")
        return self.for_record(stored)

    @abstractmethod
    def for_hash(self, stored: str) -> Fate | None: ...

    def for_record(self, stored: str) -> Fate | None:
        return None

    @abstractmethod
    def request(self, stored: list[str]) -> list[Fate]: ...

    @abstractmethod
    def count_due(self, column: Column) -> int:
        """How many rows of another column call for this task."""

    def fitted(self, label: str, record: str) -> Fate:
        record = record.removeprefix("$")
        return Fate(label, record) if self.column.fits(len(record)) else TOO_LONG


class Wrap(Task):
    field_names = "password"
    elsewhere = "hashes can still be guessed at"

    def for_hash(self, stored: str) -> Fate | None:
        try:
            algorithm = str(identify_hasher(stored).algorithm)
        except ValueError:
            return left("no hasher in PASSWORD_HASHERS reads it; list its hasher, and run again")
        if algorithm not in self.trials:
            self.trials[algorithm] = _try_wrapping(algorithm)
        if refusal := self.trials[algorithm]:
            return refusal
        try:
            if not self.column.fits(_native.record_len(stored) - len("$")):
                return TOO_LONG
        except BadRecord as error:
            return left(f"{algorithm}: {error}")
        return Fate("to wrap") if self.dry_run else None

    def for_record(self, stored: str) -> Fate:
        if not stored.startswith("$"):
            return Fate("already hardened")
        fate = self.fitted("put in Django's form", stored)
        return replace(fate, value=None) if self.dry_run else fate

    def request(self, stored: list[str]) -> list[Fate]:
        return [self.fitted("wrapped", record) for record in self.passwords.wrap(stored)]

    def count_due(self, column: Column) -> int:
        stock = [hasher for hasher in get_hashers() if not isinstance(hasher, Hasher)]
        starts = [f"{hasher.algorithm}$" for hasher in stock]
        return int(column.rows.filter(_starts_with(column, starts)).count()) if starts else 0


class Granted(Task):
    """A task on records that takes a grant. A dry run finds out all that it can without one."""

    due: Fate

    @abstractmethod
    def call(self, records: list[str], grant: str | None) -> list[Fate]: ...

    def request(self, stored: list[str]) -> list[Fate]:
        return list(map(self.foresee, stored)) if self.dry_run else self.call(stored, self.grant)

    def foresee(self, record: str) -> Fate:
        """Records of one format under the same keys fare alike, so one is tried for all."""
        kind = str(_is_padded(record)), *_native.summary(record)[0]
        if kind not in self.forecasts:
            try:
                self.forecasts[kind] = replace(self.call([record], None)[0], value=None)
            except BadGrant:
                self.forecasts[kind] = self.due
        return self.forecasts[kind]


class Rewrap(Granted):
    keeps_changing = replace(Task.keeps_changing, needs_old_key=True)
    elsewhere = "records still need an old key"
    due = Fate("to rewrap", needs_old_key=True)

    @cached_property
    def active_key(self) -> str:
        """That of a new record, which takes no grant and spends no rate."""
        return _native.summary(self.passwords.hash(_sample_password()))[0][0]

    def for_hash(self, stored: str) -> Fate:
        return left("not wrapped; run this without --rewrap")

    def call(self, records: list[str], grant: str | None) -> list[Fate]:
        return [self._fate(each) for each in self.passwords.rewrap(records, grant=grant)]

    def foresee(self, record: str) -> Fate:
        if _is_padded(record) or self.active_key in _native.summary(record)[0]:
            return super().foresee(record)
        # A layer takes no grant, so to try one would spend its record's rate.
        fits = self.column.fits(len(record) + LAYER_LENGTH)
        return replace(Fate("to rewrap with a layer") if fits else TOO_LONG, needs_old_key=True)

    def count_due(self, column: Column) -> int:
        return sum(keys != {self.active_key} for keys in _keys_of_records(column))

    def _fate(self, result: Rewrapped) -> Fate:
        label = "rewrapped" if result.outcome == "moved" else "rewrapped with a layer"
        fate = UNCHANGED.get(result.outcome) or self.fitted(label, result.record)
        return replace(fate, needs_old_key=result.needs_old_key)


class Unwrap(Granted):
    elsewhere = "records still need the server"
    due = Fate("to unwrap")

    def missing_hashers(self) -> list[str]:
        """Why the site could not check what this would store. New records always need Argon2."""
        algorithms = {"argon2"}
        for stored in self.column.rows.values_list(self.column.field.name, flat=True).iterator():
            with suppress(BadRecord, KeyError):
                if _is_padded(stored or ""):
                    algorithms.add(ALGORITHMS[_native.summary(stored)[1]])
        return [fate.label for fate in map(self._trial, sorted(algorithms)) if fate]

    def for_hash(self, stored: str) -> Fate:
        return Fate("already a plain hash")

    def call(self, records: list[str], grant: str | None) -> list[Fate]:
        # Only a record in Django's form gives its hash in that form.
        records = [record.removeprefix("$") for record in records]
        return [self._fate(each) for each in self.passwords.unwrap(records, grant=grant)]

    def count_due(self, column: Column) -> int:
        return sum(1 for _ in _keys_of_records(column))

    def _trial(self, algorithm: str) -> Fate | None:
        if algorithm not in self.trials:
            self.trials[algorithm] = _try_unwrapping(algorithm)
        return self.trials[algorithm]

    def _fate(self, result: Unwrapped) -> Fate:
        """A hash that the site cannot check would lock its user out, so then the record stays."""
        if result.hash is None:
            return UNCHANGED[result.outcome]
        try:
            algorithm = str(identify_hasher(result.hash).algorithm)
        except ValueError:
            return left("no hasher in PASSWORD_HASHERS reads its hash; list one, and run again")
        if not self.column.fits(len(result.hash)):
            return left("its hash would not fit the column; widen that")
        return self._trial(algorithm) or Fate("unwrapped", result.hash)


def _is_padded(record: str) -> bool:
    return record.removeprefix("$").startswith("dmoprf$v=3$")


def _keys_of_records(column: Column) -> Iterator[set[str]]:
    """Only of values that parse, since any user can write a comment that starts like a record."""
    rows = column.rows.filter(_starts_with(column, ["dmoprf$"]))
    for stored in rows.values_list(column.field.name, flat=True).iterator():
        with suppress(BadRecord):
            yield set(_native.summary(stored)[0])


def _starts_with(column: Column, starts: list[str]) -> Q:
    """Without LIKE, which PostgreSQL refuses under a collation that ignores case."""
    text = Cast(column.field.name, TextField())
    return Q(*[Exact(Left(text, len(start)), start) for start in starts], _connector=Q.OR)


def _try_wrapping(algorithm: str) -> Fate | None:
    """Refuse a hasher whose hashes would stop verifying, such as a stock one with a pepper."""
    # Its own `verify` may accept older forms, which no sample shows.
    if type(get_hasher(algorithm)).verify.__module__ != get_hasher.__module__:
        return _not_stock(algorithm)
    trial = _round_trip(algorithm, _sample_password())
    return trial if isinstance(trial, Fate) else None


def _try_unwrapping(algorithm: str) -> Fate | None:
    """Refuse a hasher that would not verify what comes out of a record."""
    if algorithm not in [hasher.algorithm for hasher in get_hashers()]:
        return left(f"{algorithm}: PASSWORD_HASHERS has no hasher for it; list Django's")
    password = _sample_password()
    trial = _round_trip(algorithm, password)
    if isinstance(trial, Fate):
        return trial
    if get_hasher(algorithm).verify(password, trial):
        return None
    return left(
        f"{algorithm}: this site's hasher cannot read a shortened digest; list the subclass in "
        "dmoprf's docs/spec/hash-formats.md in its place, and run again"
    )


def _round_trip(algorithm: str, password: str) -> str | Fate:
    """The site's hash of the password as it comes out of a record, or why no record can hold it."""
    hasher = get_hasher(algorithm)
    try:
        sample = hasher.encode(password, hasher.salt())
    except (ValueError, NotImplementedError) as error:
        return left(f"{algorithm}: its hasher does not work: {error}")
    try:
        return _native.round_trip(sample, password)
    except BadRecord:
        return left(f"{algorithm}: this format cannot be wrapped; a login replaces it")
    except WrongPassword:
        return _not_stock(algorithm)


def _not_stock(algorithm: str) -> Fate:
    return left(f"{algorithm}: this site's hasher is not the stock one; a login replaces the row")


def _sample_password() -> str:
    return f" é{get_random_string(20)}"
