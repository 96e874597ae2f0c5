"""One event loop for the process, since the frameworks keep their asynchronous clients between runs."""

import asyncio

_loop = asyncio.new_event_loop()


def make_default():
    """For `run_sync`, whose clients outlive a job. Another framework's `asyncio.run` may have unset the default."""
    asyncio.set_event_loop(_loop)


wait = _loop.run_until_complete


async def collect(events):
    return [event async for event in events]
