"""Small requests are read on the event loop, but a few bytes can stand for seconds of work."""

import asyncio


class NeedsThread(Exception):
    """Start the reading again in a thread."""


def leave() -> None:
    """Call it before slow work."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise NeedsThread
