"""Running a blocking call without holding up the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


async def in_daemon_thread(function: Callable[[], Result]) -> Result:
    """Call the function on a thread of its own, and return its result.

    Python waits for an executor's threads at exit, so one call that hung there would hang the program.
    """
    future: Future[Result] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration:  # An asyncio future cannot hold one, and would never finish.
                future.set_exception(RuntimeError("the judge raised StopIteration"))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=call, name="judge", daemon=True).start()
    return await asyncio.wrap_future(future)
