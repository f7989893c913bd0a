"""The threads that answer requests. Each keeps a database connection only while there is work for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import connections

from attest.bridge import limits
from attest.core import outages

T = TypeVar("T")


class RequestThreads:
    """Work goes to the thread that was used last, so that light traffic needs one connection and opens no new one."""

    def __init__(self, count: int, name: str) -> None:
        self._free = [ThreadPoolExecutor(1, name, initializer=outages.limit_waits) for _ in range(count)]
        self._turns = asyncio.Semaphore(count)
        self._idle_timers: dict[ThreadPoolExecutor, asyncio.TimerHandle] = {}

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        async with self._turns:
            thread = self._free.pop()
            if thread in self._idle_timers:
                self._idle_timers.pop(thread).cancel()
            try:
                return await asyncio.wrap_future(thread.submit(function, *arguments))
            finally:
                self._free.append(thread)
                self._start_idle_timer(thread, idle_seconds=0)

    def _start_idle_timer(self, thread: ThreadPoolExecutor, idle_seconds: float) -> None:
        loop = asyncio.get_running_loop()
        delay = limits.IDLE_CONNECTION_SECONDS
        self._idle_timers[thread] = loop.call_later(delay, self._close_connection, thread, idle_seconds + delay)

    def _close_connection(self, thread: ThreadPoolExecutor, idle_seconds: float) -> None:
        is_next = thread is self._free[-1]
        if is_next and idle_seconds < limits.LAST_IDLE_CONNECTION_SECONDS:
            self._start_idle_timer(thread, idle_seconds)
        else:
            thread.submit(connections.close_all)
