"""Telling the user what a long run is doing, on standard error."""

import os
import sys
import time
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import track as rich_track

_LOG_SECONDS = 30


def is_main_process() -> bool:
    """Of several training processes, the first one reports and writes."""
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if is_main_process():
        print(message, file=sys.stderr, flush=True)


def track[T](steps: Iterable[T], total: int, title: str) -> Iterator[T]:
    """A bar on a terminal; in a log, a line now and then."""
    if sys.stderr.isatty() and is_main_process():
        yield from rich_track(steps, title, total, console=Console(stderr=True), transient=True)
        return
    last = time.monotonic()
    for done, step in enumerate(steps):
        if time.monotonic() - last > _LOG_SECONDS:
            say(f"{title}: {done / total:.0%}")
            last = time.monotonic()
        yield step
