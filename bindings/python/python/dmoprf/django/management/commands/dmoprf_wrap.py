import time
from argparse import ArgumentParser
from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError
from django.db import connections, router

from dmoprf import MAX_BATCH, Error, Passwords
from dmoprf.django._errors import for_commands
from dmoprf.django._hasher import installed_hasher
from dmoprf.django._table import Table, Tally

PROGRESS_SECONDS = 2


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
            help="Instead, put each record under the server's active key too.",
        )
        mode.add_argument(
            "--dry-run",
            action="store_true",
            help="Count what would be wrapped and what would be left, without the server.",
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
            _open_client(options["dir"]),
            batch=options["batch"],
            rewrap=options["rewrap"],
            dry_run=options["dry_run"],
            say=self.say,
        )
        try:
            self.run_with_progress(table)
        except KeyboardInterrupt:
            raise CommandError("Interrupted. Run it again to go on.", returncode=130) from None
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
