"""The server behind `bedside.testing`."""

import asyncio
import os
import tempfile
import threading
from collections.abc import Coroutine
from contextlib import AsyncExitStack, ExitStack
from functools import cache
from pathlib import Path
from typing import Any, Self

from bedside import Client
from bedside_server.app import open_gate
from bedside_server.commands.audit import matching_rows
from bedside_server.server import running
from bedside_server.settings import Settings


class InProcessServer:
    def __init__(self, models: str | os.PathLike[str] | None, demo: bool) -> None:
        self.address = "127.0.0.1:0"
        self._listening: AsyncExitStack | None = None
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bedside-")))
            settings = Settings(data_dir=folder, models=Path(models) if models else None, demo=demo)
            self._gate = stack.enter_context(open_gate(settings))
            self.start()
            stack.callback(self.stop)
            self._opened = stack.pop_all()

    def client(self, **options: Any) -> Client:
        return Client(self.address, **options)

    def audit(self, **filters: str) -> list[dict[str, Any]]:
        return list(matching_rows(self._gate.settings, self._gate.database, **filters))

    def start(self) -> None:
        if self._listening is None:
            self._gate.settings = self._gate.settings.model_copy(update={"listen": self.address})
            listening = AsyncExitStack()
            self.address = _run(listening.enter_async_context(running(self._gate)))
            self._listening = listening

    def stop(self) -> None:
        listening, self._listening = self._listening, None
        if listening:
            _run(listening.aclose())

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _run[T](coroutine: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all servers, since gRPC's asyncio side works well with only one loop in a process."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bedside-testing", daemon=True).start()
    return loop
