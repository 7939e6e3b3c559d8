"""The asyncio client."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, cast

from bedside import v1
from bedside._base import STREAM_WINDOW, BaseClient, feedback_request, send, sendable, unwrap
from bedside.errors import DeadlineExceeded
from bedside.requests import AgeLike, Notes, Request, SexLike, lifestyle_request, triage_request

if TYPE_CHECKING:
    from typing_extensions import Self


class AsyncClient(BaseClient):
    """`Client` for asyncio. Cancelling a call withdraws its request."""

    async def triage(
        self,
        text: str,
        *,
        age: AgeLike = None,
        sex: SexLike = None,
        top_k: int = 0,
        subject: v1.Subject | None = None,
        explain: bool = False,
    ) -> v1.TriageResponse:
        """Urgency, departments and diseases for a complaint in Chinese or English.

        `explain` adds the words that the answer leans on.
        """
        return cast(
            v1.TriageResponse, await self.ask(triage_request(text, age, sex, top_k, subject, explain))
        )

    async def next_visit(
        self, patient: v1.Patient, *, top_k: int = 0, subject: v1.Subject | None = None
    ) -> v1.NextVisitResponse:
        """The diagnoses likely at the patient's next visit."""
        request = v1.NextVisitRequest(patient=patient, top_k=top_k, subject=subject)
        return cast(v1.NextVisitResponse, await self.ask(request))

    async def risk(self, patient: v1.Patient, *, subject: v1.Subject | None = None) -> v1.RiskResponse:
        """Comorbidity, complications and lifestyle; each section can abstain alone."""
        return cast(v1.RiskResponse, await self.ask(v1.RiskRequest(patient=patient, subject=subject)))

    async def lifestyle(
        self, notes: Notes, *, as_of: str = "", subject: v1.Subject | None = None
    ) -> v1.LifestyleResponse:
        """The habits stated in one English note or several."""
        return cast(v1.LifestyleResponse, await self.ask(lifestyle_request(notes, as_of, subject)))

    async def ask(self, request: Request) -> Any:
        """The response to any request of the contract, such as a `v1.ComorbidityRequest`."""
        return unwrap(await self._wait(self._transport.start(sendable(request), self.timeout)))

    async def stream(
        self, requests: Iterable[Request | v1.Item] | AsyncIterable[Request | v1.Item]
    ) -> AsyncIterator[v1.Result]:
        """As `Client.stream`. A source that blocks must be asynchronous."""
        sent: asyncio.Queue[Future[v1.Result] | None] = asyncio.Queue()
        window = asyncio.Semaphore(STREAM_WINDOW)

        async def feed() -> None:
            position = 0
            async for request in _each(requests):
                await window.acquire()
                sent.put_nowait(send(pipe, request, position))
                position += 1

        with self._pipe() as pipe:
            feeder = asyncio.create_task(feed())
            feeder.add_done_callback(lambda _: sent.put_nowait(None))
            try:
                while (future := await sent.get()) is not None:
                    result = await self._wait(future)
                    window.release()
                    yield result
                await feeder  # For whatever its source raised.
            finally:
                feeder.cancel()

    async def models(self) -> list[v1.Model]:
        """The models that answer, with their labels and model cards."""
        return await asyncio.to_thread(self._transport.list_models, self.timeout)

    async def pull_models(self) -> list[v1.Model]:
        """Renew the copies that `fallback="local"` answers from now, and deliver the queued audit rows."""
        return await asyncio.to_thread(self._pull_models)

    async def feedback(self, answer_id: str, verdict: str, *, label: str = "", user_id: str = "") -> None:
        """Record that a clinician "accepted" an answer or that it was "overridden", perhaps by `label`."""
        request = feedback_request(answer_id, verdict, label, user_id)
        await asyncio.to_thread(self._transport.feedback, request, self.timeout)

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _wait(self, future: Future[v1.Result]) -> v1.Result:
        if future.done():
            return future.result()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), self.timeout)
        except asyncio.TimeoutError:
            raise DeadlineExceeded from None


async def _each(
    requests: Iterable[Request | v1.Item] | AsyncIterable[Request | v1.Item],
) -> AsyncIterator[Request | v1.Item]:
    if isinstance(requests, AsyncIterable):
        async for request in requests:
            yield request
    else:
        for request in requests:
            yield request
