from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from dmoprf.django._job import Job
from dmoprf.django._tasks import Rewrap, Task, Wrap


class Command(Job):
    help = (
        "Turns each user's password hash into a dmoprf record. Sessions in the database stay open. "
        "It can be interrupted and run again."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--rewrap",
            action="store_true",
            help="Instead, move each record to the server's active key, which takes --grant.",
        )
        super().add_arguments(parser)

    def choose_task(self, options: dict[str, Any]) -> type[Task]:
        if options["rewrap"]:
            return Rewrap
        if options["grant"] is not None:
            raise CommandError("--grant goes with --rewrap, or dmoprf_unwrap.", returncode=2)
        return Wrap
