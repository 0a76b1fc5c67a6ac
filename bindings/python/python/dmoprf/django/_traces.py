"""What other tables derive from the password field, and so a job must change with it.

A record keeps its hash's salt. So any function of the old hash, or of the record under an old key,
lets a thief test guesses.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import CommandError
from django.db import router, transaction
from django.utils import timezone

from ._columns import Column
from ._hasher import is_record
from ._places import Data, Mark, Place, Sessions, exists, find_places, rows_of

PAGE = 500
# Django's and allauth's pages keep the token of a reset link here while they show its form.
RESET_KEYS = "_password_reset_token", "_password_reset_key"

Opened = list[tuple[Any, Data]]


class Traces:
    def __init__(self, column: Column, done: Counter[str]) -> None:
        model = get_user_model()
        self.column = column
        self.done = done
        self.users = rows_of(model, column.database)
        # Users outside the site's usual database have their sessions beside them.
        self.database = None if column.database == router.db_for_write(model) else column.database
        self.places = find_places(self.database)
        self.rows_by_user: dict[Place, defaultdict[Any, set[Any]]] = {}
        self.indexed_at = timezone.now()

    def index(self) -> None:
        """Note each user's sessions, which no index of the database finds."""
        self._check_secret_key()
        for place in self.places:
            self.rows_by_user[place] = defaultdict(set)
            self._index(place, place.rows)

    def carry_over(self, changes: dict[Any, str]) -> None:
        """Keep these users logged in. It takes their old values, in the change's transaction."""
        pairs = {}
        key_name = self.column.field.model._meta.pk.name
        for after in self.users.filter(**{f"{key_name}__in": list(changes)}):
            before = copy.copy(after)
            before.password = changes[self.column.key_of(after)]
            pairs[after.pk] = before, after
        if not pairs:
            return
        since, self.indexed_at = self.indexed_at, timezone.now()
        for place in self.places:
            self._index(place, place.saved_since(since))
            keys = [key for pk in pairs for key in self.rows_by_user[place].pop(pk, ())]
            if count := _revise(place, keys, partial(_carried, place, pairs)):
                self.done["sessions carried over"] += count

    def sweep(self) -> None:
        """Erase whatever is left of earlier values, whichever run or release changed them."""
        for place in self.places:
            for page in pages(place.rows):
                opened = [(row, place.read(row)) for row in page]
                unreadable = [row.pk for row, data in opened if data is None]
                count = place.rows.filter(pk__in=unreadable).delete()[0]
                due = self._swept(place, [(row, data) for row, data in opened if data])
                count += _revise(place, [row.pk for row, _ in due], partial(self._swept, place))
                if count:
                    self.done["sessions cleared of an old hash"] += count
        if apps.is_installed("rest_framework_simplejwt.token_blacklist"):
            self._sweep_tokens()

    def _check_secret_key(self) -> None:
        """A sweep erases what it cannot match, so a job with the wrong key must not get there."""
        is_doubted = False
        for place in self.places:
            for fits in self._try_secret_key(place):
                if fits:
                    return
                is_doubted = True
        if is_doubted:
            raise CommandError(
                "SECRET_KEY opens no live session or token. Run this with the site's own settings. "
                "If the key is new, put the old one in SECRET_KEY_FALLBACKS, or log in or issue a "
                "token once.",
                returncode=2,
            )

    def _try_secret_key(self, place: Place) -> Iterator[bool]:
        """Whether it fits each signature, or in unsigned rows each session hash."""
        if isinstance(place, Sessions):
            live = place.rows.filter(expire_date__gt=timezone.now()).order_by("-expire_date")
            yield from (data is not None for data in map(place.read, live[:PAGE]) if data != {})
            return
        for page in pages(place.rows):
            marks = [mark for row in page for mark in place.marks(row, place.read(row) or {})]
            users = self.users.in_bulk({mark.user for mark in marks} - {None})
            for mark in marks:
                if mark.user in users and mark.holder.get(mark.key):
                    yield _accepts(users[mark.user], mark)

    def _index(self, place: Place, rows: Any) -> None:
        for page in pages(rows):
            for row in page:
                for mark in place.marks(row, place.read(row) or {}):
                    self.rows_by_user[place][mark.user].add(row.pk)

    def _swept(self, place: Place, opened: Opened) -> Opened:
        keys = {mark.user for row, data in opened for mark in place.marks(row, data)}
        users = self.users.in_bulk(keys - {None})
        changed = []
        for row, data in opened:
            original = copy.deepcopy(data)
            for mark in place.marks(row, data):
                user = users.get(mark.user)
                is_hardened = user is not None and is_record(user.password or "")
                if is_hardened and mark.holder.get(mark.key) and not _renew(mark, user, user):
                    mark.holder[mark.key] = ""  # It had ended already.
            for key in RESET_KEYS:
                data.pop(key, None)
            if data != original:
                changed.append((row, data))
        return changed

    def _sweep_tokens(self) -> None:
        from ._tokens import without_claim

        tokens = rows_of(apps.get_model("token_blacklist.OutstandingToken"), self.database)
        for page in pages(tokens) if exists(tokens) else []:
            for row in page:
                if (token := without_claim(row.token)) != row.token:
                    tokens.filter(pk=row.pk).update(token=token)
                    self.done["stored tokens cleared of an old hash"] += 1


def pages(rows: Any) -> Iterator[list[Any]]:
    rest = rows = rows.order_by("pk")
    while page := list(rest[:PAGE]):
        yield page
        rest = rows.filter(pk__gt=page[-1].pk)


def _revise(place: Place, keys: list[Any], edit: Callable[[Opened], Opened]) -> int:
    """Edit these rows under a lock, so that nothing which a request saves meanwhile is lost."""
    count = 0
    for start in range(0, len(keys), PAGE):
        with transaction.atomic(using=place.rows.db):
            rows = place.rows.filter(pk__in=keys[start : start + PAGE]).select_for_update()
            for row, data in edit([(row, data) for row in rows if (data := place.read(row))]):
                place.write(row, data)
                count += 1
    return count


def _carried(place: Place, pairs: dict[Any, tuple[Any, Any]], opened: Opened) -> Opened:
    changed = []
    for row, data in opened:
        original = copy.deepcopy(data)
        for mark in place.marks(row, data):
            if mark.user in pairs:
                _renew(mark, *pairs[mark.user])
        if data != original:
            changed.append((row, data))
    return changed


def _renew(mark: Mark, before: Any, after: Any) -> bool:
    """Give it the hash of `after`, if `before` would accept it."""
    if not _accepts(before, mark):
        return False
    mark.holder[mark.key] = mark.form_of(after.get_session_auth_hash())
    return True


def _accepts(user: Any, mark: Mark) -> bool:
    accepted = user.get_session_auth_hash(), *user.get_session_auth_fallback_hash()
    return mark.holder.get(mark.key) in [mark.form_of(each) for each in accepted]
