"""Failures that `manage.py` prints as one line, as in `createsuperuser` during an outage."""

from django.core.management import CommandError

from .. import exceptions


class Throttled(exceptions.Throttled, CommandError):
    pass


class Unavailable(exceptions.Unavailable, CommandError):
    pass


class Refused(exceptions.Refused, CommandError):
    pass


class BadSetup(exceptions.BadSetup, CommandError):
    pass


def for_commands(error: exceptions.Error) -> exceptions.Error:
    """The same error, which is also a CommandError with the exit status of the `dmoprf` command."""
    for kind, status in (Throttled, 3), (Unavailable, 4), (Refused, 4), (BadSetup, 2):
        if type(error) is kind.__bases__[0]:
            both = kind(str(error))
            vars(both).update(vars(error), returncode=status)
            return both
    return error
