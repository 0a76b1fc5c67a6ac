"""Hardening a user table in place, while the site runs."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.hashers import get_hasher, identify_hasher, is_password_usable
from django.db import transaction
from django.utils.crypto import get_random_string

from .. import BadRecord, Passwords, Throttled, UnknownKey, WrongPassword, _native
from ._hasher import is_record

EXAMPLES = 5

Row = tuple[Any, str]


@dataclass(frozen=True)
class Fate:
    """What becomes of a row: its line in the tally, and the record to store, if any."""

    label: str
    record: str | None = None
    is_left: bool = False
    """The row could not be wrapped or rewrapped as asked."""


def _left(reason: str) -> Fate:
    return Fate(reason, is_left=True)


UNCHANGED = {
    "already_there": Fate("already under the active key"),
    "full": _left("the record has no room for another key; a login replaces it"),
}


class Tally:
    def __init__(self) -> None:
        self.done: Counter[str] = Counter()
        self.left: Counter[str] = Counter()
        self.examples: defaultdict[str, list[Any]] = defaultdict(list)

    def add(self, pk: Any, fate: Fate) -> None:
        (self.left if fate.is_left else self.done)[fate.label] += 1
        if len(self.examples[fate.label]) < EXAMPLES:
            self.examples[fate.label].append(pk)

    def total(self) -> int:
        return self.done.total() + self.left.total()


class Table:
    """One pass over the users. The table is the only state, so a pass may stop anywhere."""

    def __init__(
        self,
        field: Any,
        database: str,
        passwords: Passwords,
        *,
        batch: int,
        rewrap: bool,
        dry_run: bool,
        say: Callable[[str], None],
    ) -> None:
        # Through a child model, Django would select and then update, which is not atomic.
        self.users = field.model._base_manager.using(database)
        self.room: int | None = field.max_length
        self.passwords = passwords
        self.batch = batch
        self.rewrap = rewrap
        self.dry_run = dry_run
        self.say = say
        self.tally = Tally()
        self.trials: dict[str, Fate | None] = {}

    def run(self) -> Iterator[None]:
        """Yield after each batch."""
        rows = rest = self.users.order_by("pk").values_list("pk", "password")
        while page := list(rest[: self.batch]):
            rest = rows.filter(pk__gt=page[-1][0])
            if changed := self._harden(page):
                for pk in self._harden(list(rows.filter(pk__in=changed))):
                    self.tally.add(pk, _left("it keeps changing; run this again"))
            yield

    def _harden(self, rows: list[Row]) -> list[Any]:
        """Return the users whose passwords changed meanwhile, and were not touched."""
        settled, due = [], []
        for row in rows:
            if fate := self._without_server(row[1]):
                settled.append((row, fate))
            else:
                due.append(row)
        changed = self._store(settled)
        for part in self._evaluate(due):
            changed += self._store(part)
        return changed

    def _without_server(self, stored: str | None) -> Fate | None:
        if not stored or not is_password_usable(stored):
            return Fate("without a password")
        if is_record(stored):
            try:
                _native.summary(stored)
            except BadRecord as error:
                return _left(f"a bad record: {error}")
            if self.rewrap:
                return None
            if not stored.startswith("$"):
                return Fate("already hardened")
            return self._fitted("put in Django's form", stored)
        if self.rewrap:
            return _left("not wrapped; run this without --rewrap")
        try:
            algorithm = str(identify_hasher(stored).algorithm)
        except ValueError:
            return _left("no hasher in PASSWORD_HASHERS reads it; list its hasher, and run again")
        if algorithm not in self.trials:
            self.trials[algorithm] = _try_hasher(algorithm)
        try:
            fate = self.trials[algorithm] or self._fitted("wrapped", _native.try_wrap(stored))
        except BadRecord as error:
            return _left(f"{algorithm}: {error}")
        if fate.is_left:
            return fate
        return Fate("to wrap") if self.dry_run else None

    def _fitted(self, label: str, record: str) -> Fate:
        record = record.removeprefix("$")
        if self.room is None or len(record) <= self.room:
            return Fate(label, record)
        return _left(
            f"the record would not fit the column's {self.room} characters; widen that to 255, "
            "or let a login replace it"
        )

    def _evaluate(self, rows: list[Row]) -> Iterator[list[tuple[Row, Fate]]]:
        """Yield each request's results at once, so that what is paid for is stored."""
        while rows:
            part = rows[: self.batch]
            try:
                fates = self._request([stored for _, stored in part])
            except Throttled as error:
                if error.retry_after is not None:
                    self.say(f"Waiting {error.retry_after:.0f} s for the server's rate.")
                    time.sleep(error.retry_after)
                elif len(part) > 1:  # The batch alone may be more than the rate.
                    self.batch = len(part) // 2
                else:
                    raise
            except UnknownKey:
                if len(part) == 1:
                    raise
                # One record of another tenant fails its whole batch.
                for row in part:
                    yield from self._evaluate([row])
                rows = rows[len(part) :]
            else:
                yield list(zip(part, fates, strict=True))
                rows = rows[len(part) :]

    def _request(self, stored: list[str]) -> list[Fate]:
        if not self.rewrap:
            return [self._fitted("wrapped", record) for record in self.passwords.wrap(stored)]
        try:
            results = self.passwords.rewrap(stored)
        except UnknownKey:
            if len(stored) == 1:
                return [_left("under a key that this tenant does not have")]
            raise
        return [UNCHANGED.get(r.outcome) or self._fitted("rewrapped", r.record) for r in results]

    def _store(self, rows: list[tuple[Row, Fate]]) -> list[Any]:
        changed = []
        with transaction.atomic(using=self.users.db):
            for (pk, old), fate in rows:
                if fate.record is None or self.dry_run:
                    continue
                if not self.users.filter(pk=pk, password=old).update(password=fate.record):
                    changed.append(pk)
        for (pk, _), fate in rows:
            if pk not in changed:
                self.tally.add(pk, fate)
        return changed


def _try_hasher(algorithm: str) -> Fate | None:
    """Refuse a hasher whose hashes would stop verifying, such as a stock one with a pepper."""
    hasher, password = get_hasher(algorithm), f" é{get_random_string(20)}"
    try:
        sample = hasher.encode(password, hasher.salt())
    except (ValueError, NotImplementedError) as error:
        return _left(f"{algorithm}: its hasher does not work: {error}")
    not_stock = _left(f"{algorithm}: this site's hasher is not the stock one; a login replaces it")
    # Its own `verify` may accept older forms, which no sample shows.
    if type(hasher).verify.__module__ != get_hasher.__module__:
        return not_stock
    try:
        _native.try_wrap(sample, password)
    except BadRecord:
        return _left(f"{algorithm}: this format cannot be wrapped; a login replaces it")
    except WrongPassword:
        return not_stock
    return None
