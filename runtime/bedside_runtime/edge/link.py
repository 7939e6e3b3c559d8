"""Whether the server can be reached, and moving the requests in flight when it cannot."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from functools import partial

from bedside import v1
from bedside.errors import BedsideError, DeadlineExceeded, Unavailable

log = logging.getLogger(__name__)

SILENCE_SECONDS = 0.25
"""After this long without any answer, the connection is probed. Only a probe declares an outage."""
PROBE_GAP_SECONDS = 1.0
"""Between probes of a server that is away, or that is there and slow."""
DOUBTFUL_REASONS = (Unavailable.default_reason, DeadlineExceeded.default_reason)

type Attempt = Callable[[], Future[v1.Result]]


class _Flight(Future[v1.Result]):
    def __init__(self, locally: Attempt) -> None:
        super().__init__()
        self.locally = locally
        self.attempt: Future[v1.Result] | None = None


class Link:
    def __init__(
        self,
        is_unreachable: Callable[[], bool],
        on_change: Callable[[bool], None],
        on_result: Callable[[v1.Result], None],
    ) -> None:
        """`on_change` is told whether the link is about to be down. `on_result` sees what the server says."""
        self._is_unreachable, self._on_change, self._on_result = is_unreachable, on_change, on_result
        self.down = False
        self.changes = 0
        self._flights: set[_Flight] = set()
        """Whoever takes a flight out of here settles it."""
        self._failed: list[tuple[_Flight, Future[v1.Result]]] = []
        """Flights that failed as they would in an outage, and wait for a probe to tell."""
        self._probe_at = math.inf
        self._lock, self._probing = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="bedside-link", daemon=True).start()

    def send(self, remotely: Attempt, locally: Attempt) -> Future[v1.Result]:
        flight = _Flight(locally)
        with self._lock:
            if not (down := self.down):
                self._flights.add(flight)
                self._probe_at = min(self._probe_at, time.monotonic() + SILENCE_SECONDS)
        if down:
            return locally()
        try:
            attempt = remotely()
        except Exception as error:  # Getting a token or signing in can fail before anything is sent.
            attempt = Future()
            attempt.set_exception(error)
        flight.attempt = attempt
        attempt.add_done_callback(partial(self._land, flight))
        flight.add_done_callback(lambda _: attempt.cancel())
        return flight

    def check(self) -> bool:
        """Probe now, act on the finding, and say whether the link is down."""
        with self._probing:
            with self._lock:
                failed, self._failed = self._failed, []
            down = self._probe()
            if changed := down != self.down:
                self._on_change(down)
            with self._lock:
                self.down, self.changes = down, self.changes + changed
                stranded = list(self._flights) if down else []
                waiting = down or self._flights
                self._probe_at = time.monotonic() + PROBE_GAP_SECONDS if waiting else math.inf
            for flight in stranded:
                self._divert(flight)
            self._let_fail(failed)
            return down

    def close(self) -> None:
        """No probe will follow, so failures wait for none."""
        with self._lock:
            self._closed.set()
            failed, self._failed = self._failed, []
        self._let_fail(failed)

    def _watch(self) -> None:
        while not self._closed.wait(SILENCE_SECONDS / 4):
            if self._failed or time.monotonic() >= self._probe_at:
                self.check()

    def _probe(self) -> bool:
        try:
            return self._is_unreachable()
        except Exception as error:  # A certificate's file has gone, say. Nothing was learned.
            if not self._closed.is_set():
                log.error("cannot check on the server: %s", error)
            return self.down

    def _land(self, flight: _Flight, attempt: Future[v1.Result]) -> None:
        if attempt.cancelled():
            self._take(flight)
            return
        failure = attempt.exception()
        if isinstance(failure, BedsideError):
            result = v1.Result(error=failure.to_proto())
        else:
            result = v1.Result() if failure else attempt.result()
        with self._lock:
            if flight not in self._flights:
                return
            if result.error.reason in DOUBTFUL_REASONS and not self._closed.is_set():
                self._failed.append((flight, attempt))
                return
            self._flights.remove(flight)
            self._probe_at = time.monotonic() + SILENCE_SECONDS if self._flights else math.inf
        self._on_result(result)
        _forward(flight, attempt)

    def _divert(self, flight: _Flight) -> None:
        if self._take(flight) and not flight.done():
            if flight.attempt:
                flight.attempt.cancel()
            job = flight.locally()
            job.add_done_callback(partial(_forward, flight))
            flight.add_done_callback(lambda _: job.cancel())

    def _let_fail(self, failed: list[tuple[_Flight, Future[v1.Result]]]) -> None:
        for flight, attempt in failed:
            if self._take(flight):
                _forward(flight, attempt)

    def _take(self, flight: _Flight) -> bool:
        with self._lock:
            present = flight in self._flights
            self._flights.discard(flight)
            return present


def _forward(target: Future[v1.Result], source: Future[v1.Result]) -> None:
    with suppress(InvalidStateError, CancelledError):  # The caller has left.
        if failure := source.exception():
            target.set_exception(failure)
        else:
            target.set_result(source.result())
