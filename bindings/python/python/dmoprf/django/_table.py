"""Changing a column in place, while the site runs."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from django.db import transaction

from .. import Throttled, UnknownKey
from ._columns import password_field
from ._tasks import Fate, Task, left
from ._traces import Traces

EXAMPLES = 5

Row = tuple[Any, str]


class Tally:
    def __init__(self) -> None:
        self.done: Counter[str] = Counter()
        self.left: Counter[str] = Counter()
        self.needing_old_key = 0
        self.traces: Counter[str] = Counter()
        self.examples: defaultdict[str, list[Any]] = defaultdict(list)

    def add(self, pk: Any, fate: Fate) -> None:
        (self.left if fate.is_left else self.done)[fate.label] += 1
        self.needing_old_key += fate.needs_old_key
        if len(self.examples[fate.label]) < EXAMPLES:
            self.examples[fate.label].append(pk)

    def total(self) -> int:
        return self.done.total() + self.left.total()


class Table:
    """One pass over a column. The database is the only state, so a pass may stop anywhere."""

    def __init__(self, task: Task, *, batch: int, say: Callable[[str], None]) -> None:
        self.column = task.column
        self.task = task
        self.batch = batch
        self.say = say
        self.tally = Tally()
        has_traces = self.column.field == password_field() and not task.dry_run
        self.traces = Traces(self.column, self.tally.traces) if has_traces else None

    def run(self) -> Iterator[None]:
        """Yield after each batch."""
        if self.traces:
            self.say("Reading the sessions")
            self.traces.index()
        rows = rest = self.column.rows.order_by("pk").values_list("pk", self.column.field.name)
        while page := list(rest[: self.batch]):
            rest = rows.filter(pk__gt=page[-1][0])
            if changed := self._change(page):
                for pk in self._change(list(rows.filter(pk__in=changed))):
                    self.tally.add(pk, self.task.keeps_changing)
            yield
        if self.traces:
            self.say("Clearing old hashes from the sessions")
            self.traces.sweep()

    def _change(self, rows: list[Row]) -> list[Any]:
        """Return the keys of the rows that changed meanwhile, and were not touched."""
        settled, due = [], []
        for row in rows:
            if fate := self.task.without_server(row[1]):
                settled.append((row, fate))
            else:
                due.append(row)
        changed = self._store(settled)
        for part in self._ask(due):
            changed += self._store(part)
        return changed

    def _ask(self, rows: list[Row]) -> Iterator[list[tuple[Row, Fate]]]:
        """Yield each request's results at once, so that what is paid for is stored."""
        while rows:
            part = rows[: self.batch]
            try:
                fates = self.task.request([stored for _, stored in part])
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
                    yield [(part[0], left("under a key that this tenant does not have"))]
                else:  # One record of another tenant fails its whole batch.
                    for row in part:
                        yield from self._ask([row])
                rows = rows[len(part) :]
            else:
                yield list(zip(part, fates, strict=True))
                rows = rows[len(part) :]

    def _store(self, rows: list[tuple[Row, Fate]]) -> list[Any]:
        changed, replaced = [], {}
        with transaction.atomic(using=self.column.database):
            for (pk, old), fate in rows:
                if fate.value is None:
                    continue
                if self.column.swap(pk, old, fate.value):
                    replaced[pk] = old
                else:
                    changed.append(pk)
            if self.traces and replaced:
                self.traces.carry_over(replaced)
        for (pk, _), fate in rows:
            if pk not in changed:
                self.tally.add(pk, fate)
        return changed
