"""The request in progress, for code that Django does not hand it to. The middleware notes it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest


@dataclass
class _Visit:
    request: HttpRequest
    afterwards: list[Callable[[], None]] = field(default_factory=list)


_visit: ContextVar[_Visit | None] = ContextVar("dmoprf request", default=None)


def begin(request: HttpRequest) -> None:
    _visit.set(_Visit(request))


def end() -> None:
    visit = _visit.get()
    _visit.set(None)
    for action in visit.afterwards if visit else []:
        action()


def current_session() -> Any:
    visit = _visit.get()
    return getattr(visit.request, "session", None) if visit else None


def after_view(action: Callable[[], None]) -> None:
    """Run it once ATOMIC_REQUESTS has committed or rolled back, or at once outside a request."""
    if visit := _visit.get():
        visit.afterwards.append(action)
    else:
        action()
