import sys
import time
from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import get_hasher
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError
from django.db import connections, router

from dmoprf import MAX_BATCH, BadGrant, Error, Passwords
from dmoprf.django._errors import for_commands
from dmoprf.django._hasher import installed_hasher
from dmoprf.django._table import Table, Tally
from dmoprf.django._tasks import Rewrap, Task, Unwrap, Wrap

PROGRESS_SECONDS = 2
MAX_GRANT_BYTES = 1024


class Command(BaseCommand):
    help = (
        "Turns each user's password hash into a dmoprf record, which ends that user's sessions. "
        "It can be interrupted and run again."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument(
            "--rewrap",
            action="store_true",
            help="Instead, move each record to the server's active key.",
        )
        mode.add_argument(
            "--unwrap",
            action="store_true",
            help="Instead, turn each record back into a stock hash, which can be guessed offline.",
        )
        mode.add_argument(
            "--dry-run",
            action="store_true",
            help="Count what would be wrapped and what would be left, without the server.",
        )
        parser.add_argument(
            "--grant",
            metavar="FILE",
            help="For --rewrap or --unwrap, the file with what `dmoprf server grant` printed, or - "
            "for standard input.",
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
            help="The users' database. The default is the one that the routers write them to.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not 1 <= options["batch"] <= MAX_BATCH:
            raise CommandError(f"--batch must be 1 to {MAX_BATCH}.", returncode=2)
        self.verbosity = options["verbosity"]
        model = get_user_model()
        table = Table(
            model._meta.get_field("password"),
            options["database"] or router.db_for_write(model),
            _choose_task(options),
            batch=options["batch"],
            say=self.say,
        )
        try:
            self.run_with_progress(table)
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
        if left := table.tally.left.total():
            message = f"{left} of {table.tally.total()} users are left as they were."
            raise CommandError(message, returncode=2)

    def run_with_progress(self, table: Table) -> None:
        count, shown = table.users.count(), time.monotonic()
        self.say(f"0 of {count} users")
        for _ in table.run():
            if time.monotonic() - shown >= PROGRESS_SECONDS:
                self.say(f"{table.tally.total()} of {count} users")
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


def _choose_task(options: dict[str, Any]) -> Task:
    passwords = _open_client(options["dir"])
    if options["rewrap"]:
        return Rewrap(passwords, _read_grant(options["grant"]))
    if options["unwrap"]:
        if get_hasher() is installed_hasher():
            raise CommandError(
                "Put 'dmoprf.django.Hasher' last in PASSWORD_HASHERS and restart the site, or each "
                "login would make a record again.",
                returncode=2,
            )
        return Unwrap(passwords, _read_grant(options["grant"]))
    if options["grant"] is not None:
        raise CommandError("--grant goes with --rewrap or --unwrap.", returncode=2)
    return Wrap(passwords, dry_run=options["dry_run"])


def _read_grant(path: str | None) -> str | None:
    if path is None:
        return None
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            return file.read(MAX_GRANT_BYTES).decode(errors="replace")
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
