"""What `dmoprf_wrap` and `dmoprf_unwrap` share: their options, their progress and their tally."""

import re
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.sessions.backends import cache, file
from django.core.exceptions import FieldDoesNotExist, ImproperlyConfigured
from django.core.management import BaseCommand, CommandError
from django.db import connections, router
from django.db.models import CharField, TextField

from .. import MAX_BATCH, BadGrant, Error, Passwords
from ._columns import Column
from ._errors import for_commands
from ._hasher import installed_hasher
from ._places import CachedSessions, exists, session_store
from ._table import Table, Tally
from ._tasks import Task

PROGRESS_SECONDS = 2
MAX_GRANT_BYTES = 1024


class Job(BaseCommand):
    def choose_task(self, options: dict[str, Any]) -> type[Task]:
        raise NotImplementedError

    def check_task(self, task: Any) -> None:
        """Raise if it must not start."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--grant",
            metavar="FILE",
            help="The file with what `dmoprf server grant` printed, or - for standard input.",
        )
        parser.add_argument(
            "--dry-run",
            action="store_true",
            help="Print the tally, and change nothing. It takes no grant.",
        )
        parser.add_argument(
            "--model",
            metavar="APP.MODEL",
            help="The table, such as oauth2_provider.Application. The default is the users'.",
        )
        parser.add_argument(
            "--field",
            default="password",
            help="The model's field with the hashes. The default is password.",
        )
        parser.add_argument(
            "--batch",
            type=int,
            default=32,
            metavar="ROWS",
            help=f"Rows in each request and transaction, up to {MAX_BATCH}. The default is 32.",
        )
        parser.add_argument(
            "--dir",
            help="Another client of the same tenant, so as not to use up the logins' rate.",
        )
        parser.add_argument(
            "--database",
            choices=tuple(connections),
            help="The table's database. The default is the one that the routers write it to.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not 1 <= options["batch"] <= MAX_BATCH:
            raise CommandError(f"--batch must be 1 to {MAX_BATCH}.", returncode=2)
        self.verbosity = options["verbosity"]
        kind = self.choose_task(options)
        column = _choose_column(options)
        grant = _read_grant(options["grant"])
        task = kind(_open_client(options["dir"]), column, dry_run=options["dry_run"], grant=grant)
        self.check_task(task)
        table = Table(task, batch=options["batch"], say=self.say)
        elsewhere = []
        try:
            self.run_with_progress(table)
            if not options["model"]:
                elsewhere = list(_work_elsewhere(task, options["database"]))
        except KeyboardInterrupt:
            raise CommandError("Interrupted. Run it again to go on.", returncode=130) from None
        except BadGrant as error:
            advice = "Give it with --grant FILE, or pipe it to --grant -."
            raise CommandError(f"{error}. {advice}", returncode=2) from None
        except Error as error:
            self.say("Stopped. What is done is stored, so run it again to go on.")
            raise for_commands(error) from None
        finally:
            self.report(table.tally)
        for line in elsewhere:
            self.stdout.write(line)
        self.note_sessions_outside(table)
        if left := table.tally.left.total():
            message = f"{left} of {table.tally.total()} {_rows(table)} are left as they were."
            raise CommandError(message, returncode=2)
        if elsewhere:
            raise CommandError("This table is done, but others are not.", returncode=2)

    def run_with_progress(self, table: Table) -> None:
        count, shown = table.column.rows.count(), time.monotonic()
        self.say(f"0 of {count} {_rows(table)}")
        for _ in table.run():
            if time.monotonic() - shown >= PROGRESS_SECONDS:
                self.say(f"{table.tally.total()} of {count} {_rows(table)}")
                shown = time.monotonic()

    def say(self, message: str) -> None:
        if self.verbosity:
            self.stderr.write(message, style_func=str)

    def report(self, tally: Tally) -> None:
        for label, count in tally.done.most_common():
            self.stdout.write(f"{count:>8} {label}")
        for reason, count in tally.left.most_common():
            examples = [
                repr(pk) if isinstance(pk, str) else str(pk) for pk in tally.examples[reason]
            ]
            more = ", ..." if count > len(examples) else ""
            self.stdout.write(f"{count:>8} left: {reason} (pk {', '.join(examples)}{more})")
        if tally.needing_old_key:
            self.stdout.write(f"{tally.needing_old_key:>8} of these still need an old key")
        for label, count in tally.traces.items():
            self.stdout.write(f"{count:>8} {label}")

    def note_sessions_outside(self, table: Table) -> None:
        if not table.traces or not table.tally.done["wrapped"]:
            return
        is_reached = any(isinstance(place, CachedSessions) for place in table.traces.places)
        if issubclass(session_store(), cache.SessionStore | file.SessionStore) and not is_reached:
            self.say(
                "The sessions of the wrapped users have ended, since they lie outside the "
                "database. Each still tests guesses at its user's password, so empty that store."
            )


def _rows(table: Table) -> str:
    return "users" if issubclass(get_user_model(), table.column.field.model) else "rows"


def _choose_column(options: dict[str, Any]) -> Column:
    try:
        model = apps.get_model(options["model"]) if options["model"] else get_user_model()
    except (LookupError, ValueError) as error:
        raise CommandError(f"--model takes APP.MODEL: {error}", returncode=2) from None
    with suppress(FieldDoesNotExist):
        field = model._meta.get_field(options["field"])
        if field in _text_fields(model):
            return Column(field, options["database"] or router.db_for_write(model))
    names = ", ".join(field.name for field in _text_fields(model))
    message = f"--field takes a text field of {model._meta.label}, which has: {names or 'none'}."
    raise CommandError(message, returncode=2)


def _text_fields(model: Any) -> list[Any]:
    fields = model._meta.concrete_fields
    return [it for it in fields if isinstance(it, CharField | TextField) and not it.primary_key]


def _work_elsewhere(task: Task, database: str | None) -> Iterator[str]:
    """Whatever calls `make_password` makes records, which a destroyed key would take with it."""
    for model in apps.get_models():
        for field in _text_fields(model):
            is_other = field.model is model and field != task.column.field
            if not is_other or not re.search(task.field_names, field.name, re.IGNORECASE):
                continue
            column = Column(field, database)
            if exists(column.rows) and column.may_hold_hashes() and (due := task.count_due(column)):
                options = f"--model {model._meta.label} --field {field.name}"
                yield f"{due:>8} other {task.elsewhere}: run this with {options}"
                yield f"{'':>8} If your code stores no hashes there, clear those values instead."


def _read_grant(path: str | None) -> str | None:
    if path is None:
        return None
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as source:
            return source.read(MAX_GRANT_BYTES).decode(errors="replace")
    except OSError as error:
        # The path is not shown, since it may be the grant itself.
        message = f"--grant takes a file, or - for standard input: {error.strerror}."
        raise CommandError(message, returncode=2) from None


def _open_client(folder: str | None) -> Passwords:
    """A client whose records the site can verify. Any other would lock every user out."""
    hasher = installed_hasher()
    if hasher is None:
        message = "Put 'dmoprf.django.Hasher' in PASSWORD_HASHERS first, or nobody could log in."
        raise CommandError(message, returncode=2)
    try:
        site = hasher.passwords
        # A new client, since the site's own has the short time-out of a login.
        passwords = Passwords(folder or site._folder)
    except (Error, ImproperlyConfigured) as error:
        raise CommandError(str(error), returncode=2) from None
    if passwords._native.realm() != site._native.realm():
        message = "--dir must hold a client of the same server and tenant as DMOPRF_DIR."
        raise CommandError(message, returncode=2)
    return passwords
