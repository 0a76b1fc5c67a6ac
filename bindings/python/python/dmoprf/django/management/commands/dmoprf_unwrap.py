from typing import Any

from django.contrib.auth.hashers import get_hasher
from django.core.management import CommandError

from dmoprf.django._columns import password_field
from dmoprf.django._hasher import installed_hasher
from dmoprf.django._job import Job
from dmoprf.django._tasks import Task, Unwrap


class Command(Job):
    help = (
        "Turns each dmoprf record back into a stock hash, which can be guessed offline. Sessions "
        "in the database stay open. It can be interrupted and run again."
    )

    def choose_task(self, options: dict[str, Any]) -> type[Task]:
        return Unwrap

    def check_task(self, task: Unwrap) -> None:
        is_for_users = task.column.field == password_field()
        if is_for_users and get_hasher() is installed_hasher() and not task.dry_run:
            raise CommandError(
                "Put 'dmoprf.django.Hasher' last in PASSWORD_HASHERS and restart the site, or each "
                "login would make a record again.",
                returncode=2,
            )
        if missing := task.missing_hashers():
            lines = ["Nothing was changed, since the site could not check these hashes:", *missing]
            raise CommandError("\n  ".join(lines), returncode=2)
