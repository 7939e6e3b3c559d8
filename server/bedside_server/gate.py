"""What a caller can do, free of any transport. An adapter identifies the caller, then calls these."""

import asyncio
from collections.abc import AsyncIterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bedside import v1
from bedside.errors import BedsideError, InvalidInput
from bedside.requests import Request, as_item
from bedside_runtime.audit import check_id
from bedside_runtime.batcher import Job
from bedside_runtime.service import Service
from bedside_server.identity.guard import Guard
from bedside_server.identity.proof import Proof
from bedside_server.identity.rates import Rates
from bedside_server.monitor import AuditedFailure, Monitor
from bedside_server.rollout import Rollout
from bedside_server.settings import Settings
from bedside_server.store.callers import EDGE
from bedside_server.store.database import Database
from bedside_server.store.secret import AuditKey
from bedside_server.store.trail import FEEDBACK, add_feedback

if TYPE_CHECKING:
    from bedside_server.edge import EdgeDesk

YIELDING_SHARE = 0.25
"""How much of the longest wait a busy stream may cause. The rest is kept for single calls."""


class Gate:
    """Use it from one event loop."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        key: AuditKey,
        service: Service,
        rollout: Rollout,
        monitor: Monitor,
    ) -> None:
        self.settings, self.database, self.service, self.monitor = settings, database, service, monitor
        self.rollout = rollout
        self.guard = Guard(settings, database, key)
        self._key, self._rates = key, Rates()

    def admit(self, proof: Proof, item: v1.Item, deadline: float, yielding: bool = False) -> Job:
        """Check scope, rate and capacity. The job's result comes only after its audit row is committed.

        A `yielding` item is refused before others are, as the queue fills.
        """
        rate = self._allowed_rate(proof, item.WhichOneof("request"))
        max_wait = self.settings.max_wait * (YIELDING_SHARE if yielding else 1)
        job = self.service.admit(item, deadline, proof.name, max_wait)
        if rate:
            self._rates.charge(proof.name, rate)
        return job

    async def ask(self, proof: Proof, request: Request, deadline: float, yielding: bool = False) -> Any:
        """The response to a single call. Give whatever it raises to `Monitor.failed`."""
        job = self.admit(proof, as_item(request), deadline, yielding)
        result = await asyncio.wrap_future(job)
        if (kind := str(result.WhichOneof("outcome"))) != "error":
            return getattr(result, kind)
        error = BedsideError.from_proto(result.error)
        raise AuditedFailure(error) if result is getattr(job, "answer", None) else error

    async def feedback(self, proof: Proof, request: v1.FeedbackRequest) -> v1.FeedbackResponse:
        self.charge(proof, FEEDBACK)
        if request.verdict not in (v1.VERDICT_ACCEPTED, v1.VERDICT_OVERRIDDEN):
            raise InvalidInput.at("verdict", "must be accepted or overridden")
        label_sets = (labels.ids for model in self.service.describe() for labels in model.labels)
        if request.label and not any(request.label in ids for ids in label_sets):
            raise InvalidInput.at("label", "is not a label of a model being served; ListModels gives them")
        check_id("user_id", request.user_id)
        user = self._key.pseudonym(request.user_id)
        await asyncio.to_thread(add_feedback, self.database, proof.name, user, request)
        return v1.FeedbackResponse()

    async def pull_models(
        self, proof: Proof, request: v1.PullModelsRequest
    ) -> AsyncIterator[v1.PullModelsResponse]:
        self.charge(proof, EDGE)
        async for message in self._edge.pull(
            proof.name, self.guard.check(proof), self.service.models, request
        ):
            self.guard.check(proof, EDGE)
            yield message

    async def deliver_audit(self, proof: Proof, request: v1.DeliverAuditRequest) -> v1.DeliverAuditResponse:
        self.charge(proof, EDGE)
        return await asyncio.to_thread(self._edge.receive, proof.name, request)

    def charge(self, proof: Proof, scope: str) -> None:
        """Check scope and rate for a call that asks no model."""
        if rate := self._allowed_rate(proof, scope):
            self._rates.charge(proof.name, rate)

    @cached_property
    def _edge(self) -> EdgeDesk:
        from bedside_server.edge import EdgeDesk  # Most servers have no edge, and need no cryptography.

        return EdgeDesk(self.database, self._key)

    def _allowed_rate(self, proof: Proof, scope: str | None) -> float | None:
        if rate := self.guard.check(proof, scope).rate:
            self._rates.check(proof.name, rate)
        return rate
