"""Waiting for a native call. Any exception in the wait, such as Ctrl-C, cancels the call."""

import asyncio
import os
import socket
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from . import _native

T = TypeVar("T")

# Each call in progress holds two file descriptors, so the rest of a large burst waits here.
CALLS_FOR_EACH_LOOP = 64
_turns: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()

os.register_at_fork(after_in_child=_native.note_fork)


def wait(job: "_native.Job[T]") -> T:
    try:
        with socket.socket(fileno=job.take_socket()) as end:
            end.setblocking(True)  # Whatever `setdefaulttimeout` says.
            end.recv(1)
        return job.result()
    finally:
        job.cancel()


async def run(start: Callable[[], "_native.Job[T]"]) -> T:
    loop = asyncio.get_running_loop()
    turns = _turns.setdefault(loop, asyncio.Semaphore(CALLS_FOR_EACH_LOOP))
    async with turns:
        job = start()
        try:
            with socket.socket(fileno=job.take_socket()) as end:
                end.setblocking(False)
                await loop.sock_recv(end, 1)
            return job.result()
        finally:
            job.cancel()
