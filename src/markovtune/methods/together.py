"""Running calls side by side, and from code that is not async."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


async def together[T](work: Iterable[Awaitable[T]]) -> list[T]:
    """All the results, in order. The first failure is raised as it is, and the rest of the work is cancelled."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def wait[T](work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end. A notebook's thread already has an event loop, so there it gets another thread."""
    if asyncio._get_running_loop() is None:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
