"""What wrapping, rewrapping and unwrapping each make of a stored password."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from django.contrib.auth.hashers import get_hasher, identify_hasher, is_password_usable
from django.utils.crypto import get_random_string

from .. import BadRecord, Passwords, Rewrapped, Unwrapped, WrongPassword, _native
from ._hasher import fits_column, is_record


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


class Task(ABC):
    keeps_changing = left("it keeps changing; run this again")

    def __init__(self, passwords: Passwords, grant: str | None = None) -> None:
        self.passwords = passwords
        self.grant = grant
        self.trials: dict[str, Fate | None] = {}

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


class Wrap(Task):
    def __init__(self, passwords: Passwords, *, dry_run: bool) -> None:
        super().__init__(passwords)
        self.dry_run = dry_run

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
            if not fits_column(_native.record_len(stored) - len("$")):
                return TOO_LONG
        except BadRecord as error:
            return left(f"{algorithm}: {error}")
        return Fate("to wrap") if self.dry_run else None

    def for_record(self, stored: str) -> Fate:
        if not stored.startswith("$"):
            return Fate("already hardened")
        fate = _fitted("put in Django's form", stored)
        return replace(fate, value=None) if self.dry_run else fate

    def request(self, stored: list[str]) -> list[Fate]:
        return [_fitted("wrapped", record) for record in self.passwords.wrap(stored)]


class Rewrap(Task):
    keeps_changing = replace(Task.keeps_changing, needs_old_key=True)

    def for_hash(self, stored: str) -> Fate:
        return left("not wrapped; run this without --rewrap")

    def request(self, stored: list[str]) -> list[Fate]:
        return [self._fate(each) for each in self.passwords.rewrap(stored, grant=self.grant)]

    def _fate(self, result: Rewrapped) -> Fate:
        label = "rewrapped" if result.outcome == "moved" else "rewrapped with a layer"
        fate = UNCHANGED.get(result.outcome) or _fitted(label, result.record)
        return replace(fate, needs_old_key=result.needs_old_key)


class Unwrap(Task):
    def for_hash(self, stored: str) -> Fate:
        return Fate("already a plain hash")

    def request(self, stored: list[str]) -> list[Fate]:
        # Only a record in Django's form gives its hash in that form.
        records = [record.removeprefix("$") for record in stored]
        return [self._fate(each) for each in self.passwords.unwrap(records, grant=self.grant)]

    def _fate(self, result: Unwrapped) -> Fate:
        """A hash that the site cannot check would lock its user out, so then the record stays."""
        if result.hash is None:
            return UNCHANGED[result.outcome]
        try:
            algorithm = str(identify_hasher(result.hash).algorithm)
        except ValueError:
            return left("no hasher in PASSWORD_HASHERS reads its hash; list one, and run again")
        if algorithm not in self.trials:
            self.trials[algorithm] = _try_unwrapping(algorithm)
        if not fits_column(len(result.hash)):
            return left("its hash would not fit the column; widen that")
        return self.trials[algorithm] or Fate("unwrapped", result.hash)


def _fitted(label: str, record: str) -> Fate:
    record = record.removeprefix("$")
    return Fate(label, record) if fits_column(len(record)) else TOO_LONG


def _try_wrapping(algorithm: str) -> Fate | None:
    """Refuse a hasher whose hashes would stop verifying, such as a stock one with a pepper."""
    # Its own `verify` may accept older forms, which no sample shows.
    if type(get_hasher(algorithm)).verify.__module__ != get_hasher.__module__:
        return _not_stock(algorithm)
    trial = _round_trip(algorithm, _sample_password())
    return trial if isinstance(trial, Fate) else None


def _try_unwrapping(algorithm: str) -> Fate | None:
    """Refuse a hasher that would not verify what comes out of a record."""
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
    return left(f"{algorithm}: this site's hasher is not the stock one; a login replaces it")


def _sample_password() -> str:
    return f" é{get_random_string(20)}"
