"""The transport behind `Client.local()`: the server's own service, in this process."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from bedside.errors import DeadlineExceeded, NotReady
from bedside.v1 import FeedbackRequest, Item, Model, Result
from bedside_runtime.models import load_models
from bedside_runtime.service import IN_PROCESS, Service


class LocalTransport:
    def __init__(self, models: str | os.PathLike[str] | None, demo: bool) -> None:
        self._service = Service(load_models(Path(models) if models else None, demo), lanes=IN_PROCESS)

    def ask(self, item: Item, timeout: float) -> Result:
        return awaited(self.start(item, timeout), timeout)

    def start(self, item: Item, timeout: float) -> Future[Result]:
        return self._service.submit(item, time.monotonic() + timeout)

    def open_pipe(self, timeout: float) -> LocalPipe:
        return LocalPipe(self._service.submit)

    def list_models(self, timeout: float) -> list[Model]:
        return self._service.describe()

    def feedback(self, request: FeedbackRequest, timeout: float) -> None:
        raise NotReady("a local client keeps no audit trail; send feedback to a server", reason="NO_AUDIT")

    def close(self) -> None:
        self._service.close()


def awaited(future: Future[Result], timeout: float) -> Result:
    try:
        return future.result(timeout)
    except TimeoutError:
        future.cancel()
        raise DeadlineExceeded from None


class LocalPipe:
    """Items have no deadline: they wait behind the stream's own, and the client times each answer."""

    def __init__(self, submit: Callable[[Item], Future[Result]]) -> None:
        self._submit = submit
        self._unanswered: set[Future[Result]] = set()

    def send(self, item: Item) -> Future[Result]:
        future = self._submit(item)
        self._unanswered.add(future)
        future.add_done_callback(self._unanswered.discard)
        return future

    def close(self) -> None:
        for future in self._unanswered.copy():
            future.cancel()
