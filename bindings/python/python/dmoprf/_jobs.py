"""Waiting for a native call. Any exception in the wait, such as Ctrl-C, cancels the call."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from . import _native

T = TypeVar("T")
Progress = Callable[[int], object]

POLL_SECONDS = 0.2

# Each call in progress holds two file descriptors, so the rest of a large burst waits here.
CALLS_FOR_EACH_LOOP = 64
_turns: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()

os.register_at_fork(after_in_child=_native.note_fork)


class _Reporter:
    """Tells `progress` of each new count. Python asks, since Rust's threads never call it."""

    def __init__(self, job: "_native.Job[object]", progress: Progress | None) -> None:
        self.job, self.progress, self.told = job, progress, 0
        self.interval = None if progress is None else POLL_SECONDS

    def report(self) -> None:
        if self.progress is not None and (done := self.job.done()) > self.told:
            self.told = done
            self.progress(done)


def wait(job: "_native.Job[T]", progress: Progress | None = None) -> T:
    try:
        with socket.socket(fileno=job.take_socket()) as end:
            reporter, is_running = _Reporter(job, progress), True
            end.settimeout(reporter.interval)  # Whatever `setdefaulttimeout` says.
            while is_running:
                # Without a time-out of ours, one can only be from the caller's signal handler.
                with suppress(TimeoutError) if progress else nullcontext():
                    is_running = bool(end.recv(1))
                reporter.report()
        return job.result()
    finally:
        job.cancel()


async def run(start: Callable[[], "_native.Job[T]"], progress: Progress | None = None) -> T:
    loop = asyncio.get_running_loop()
    turns = _turns.setdefault(loop, asyncio.Semaphore(CALLS_FOR_EACH_LOOP))
    async with turns:
        job = start()
        try:
            with socket.socket(fileno=job.take_socket()) as end:
                reporter, is_running = _Reporter(job, progress), True
                end.setblocking(False)
                while is_running:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(reporter.interval):
                            is_running = bool(await loop.sock_recv(end, 1))
                    reporter.report()
            return job.result()
        finally:
            job.cancel()
