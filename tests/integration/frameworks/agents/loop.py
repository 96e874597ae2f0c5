"""One event loop for the process, since the frameworks keep their asynchronous clients between runs."""

import asyncio

_loop = asyncio.new_event_loop()
asyncio.set_event_loop(_loop)
wait = _loop.run_until_complete


async def collect(events):
    return [event async for event in events]
