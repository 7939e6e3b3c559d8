"""The contract's RPCs as gRPC carries them: identify the caller, parse, hand over to the gate."""

import math
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from bedside import v1
from bedside.errors import ERROR_TRAILER, BedsideError, InvalidInput, Overloaded, Unavailable
from bedside_server.gate import Gate
from bedside_server.identity.proof import Proof
from bedside_server.streams import Stream

type Context = grpc.aio.ServicerContext[Any, Any]

MAX_STREAMS_PER_CALLER = 128
_STATUS_OF_CODE = {status.value[0]: status for status in grpc.StatusCode}


class Handlers:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._streams: set[Stream] = set()
        self._stopping: Unavailable | None = None

    def add_to(self, server: grpc.aio.Server, other_services: list[str]) -> None:
        methods = {method.name: self._bind(method) for method in v1.SERVICE.methods}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(v1.SERVICE.full_name, methods)])
        self._reflection = reflection.aio.ReflectionServicer([v1.SERVICE.full_name, *other_services])
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(self, server)

    def end_lapsed_streams(self) -> None:
        """A busy stream meets the guard with each item. This reaches the idle ones."""
        for stream in self._streams:
            try:
                self._gate.guard.check(stream.proof)
            except BedsideError as error:
                stream.end(error)

    def drain(self) -> None:
        """Have every open stream answer what it has admitted, and end."""
        self._stopping = Unavailable("the server is stopping; send the unanswered items on a new stream")
        for stream in self._streams:
            stream.end(self._stopping)

    def _bind(self, method: MethodDescriptor) -> grpc.RpcMethodHandler[Any, Any]:
        serialise = getattr(v1, method.output_type.name).SerializeToString
        if method.name == "Stream":
            return grpc.stream_stream_rpc_method_handler(
                partial(self._guarded, self._stream), None, serialise
            )
        if method.name == "PullModels":
            return grpc.unary_stream_rpc_method_handler(partial(self._guarded, self._pull), None, serialise)
        others = {
            "ListModels": self._list_models,
            "Feedback": self._feedback,
            "SignIn": self._sign_in,
            "DeliverAudit": self._deliver_audit,
        }
        handle = others.get(method.name) or partial(self._ask, getattr(v1, method.input_type.name))
        return grpc.unary_unary_rpc_method_handler(partial(self._guarded, handle), None, serialise)

    async def ServerReflectionInfo(self, requests: AsyncIterator[Any], context: Context) -> None:
        await self._guarded(self._reflect, requests, context)

    async def _guarded(self, handle: Any, received: Any, context: Context) -> Any:
        """Every RPC but health comes through here, before a byte of it is parsed."""
        guard, caller = self._gate.guard, ""
        try:
            metadata: Any = context.invocation_metadata() or ()
            authorization = next((value for key, value in metadata if key == "authorization"), "")
            certificates = context.auth_context().get("x509_pem_cert", ()) if guard.reads_certificates else ()
            proof = await guard.identify(authorization, b"".join(certificates))
            caller = proof.name
            return await handle(proof, received, context)
        except Exception as error:
            failure = self._gate.monitor.failed(error, caller)
        return await _abort(context, failure.to_proto())

    async def _ask(self, request_type: Any, proof: Proof, data: bytes, context: Context) -> Any:
        return await self._gate.ask(proof, _parse(request_type, data), _deadline(context))

    async def _stream(self, proof: Proof, messages: AsyncIterator[bytes], context: Context) -> None:
        if self._stopping:
            raise self._stopping
        if sum(stream.proof.name == proof.name for stream in self._streams) >= MAX_STREAMS_PER_CALLER:
            message = f"this caller has {MAX_STREAMS_PER_CALLER} streams open; close some, or share one"
            raise Overloaded(message, reason="TOO_MANY_STREAMS", retry_after=1)
        stream = Stream(self._gate, proof, _deadline(context))
        self._streams.add(stream)
        try:
            await stream.run((_parse(v1.StreamRequest, data) async for data in messages), context.write)
        finally:
            self._streams.discard(stream)

    async def _list_models(self, proof: Proof, data: bytes, context: Context) -> v1.ListModelsResponse:
        return v1.ListModelsResponse(models=self._gate.service.describe())

    async def _feedback(self, proof: Proof, data: bytes, context: Context) -> v1.FeedbackResponse:
        return await self._gate.feedback(proof, _parse(v1.FeedbackRequest, data))

    async def _pull(self, proof: Proof, data: bytes, context: Context) -> None:
        async for message in self._gate.pull_models(proof, _parse(v1.PullModelsRequest, data)):
            await context.write(message)

    async def _deliver_audit(self, proof: Proof, data: bytes, context: Context) -> v1.DeliverAuditResponse:
        return await self._gate.deliver_audit(proof, _parse(v1.DeliverAuditRequest, data))

    async def _sign_in(self, proof: Proof, data: bytes, context: Context) -> v1.SignInResponse:
        if proof.sign_in is None:
            raise InvalidInput("SignIn needs a Kerberos token, and a server started with --keytab")
        return proof.sign_in

    async def _reflect(self, proof: Proof, requests: AsyncIterator[Any], context: Context) -> None:
        async for response in self._reflection.ServerReflectionInfo(requests, context):
            self._gate.guard.check(proof)
            await context.write(response)


def _parse(message_type: Any, data: bytes) -> Any:
    try:
        return message_type.FromString(data)
    except DecodeError:
        raise InvalidInput(
            f"the message is not a valid {message_type.__name__}; text must be UTF-8"
        ) from None


def _deadline(context: Context) -> float:
    remaining: float | None = context.time_remaining()
    return math.inf if remaining is None else time.monotonic() + remaining


async def _abort(context: Context, error: v1.Error) -> NoReturn:
    trailers: list[tuple[str, str | bytes]] = [(ERROR_TRAILER, error.SerializeToString())]
    if error.retry_after_ms:
        # gRPC would wait for the hint even past the deadline, and the caller would never learn the cause.
        in_time = time.monotonic() + 2 * error.retry_after_ms / 1000 < _deadline(context)
        trailers.append(("grpc-retry-pushback-ms", str(error.retry_after_ms if in_time else -1)))
    await context.abort(_STATUS_OF_CODE[error.code], error.message, tuple(trailers))
