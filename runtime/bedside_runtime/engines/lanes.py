"""Running one TensorRT engine for several threads."""

import math
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bedside.errors import BedsideError
from bedside_runtime.engines.device import Device, Memory, Mirror, Stream, engine_failed
from bedside_runtime.tensors import Tensors

LANES = 2
"""Runs in flight for each graph: one worker copies its batch in while another's is computed."""
_ALIGNMENT = 256


class Lanes:
    def __init__(self, trt: Any, engine: Any, device: Device, replayed: Sequence[Tensors]) -> None:
        """Inputs shaped like any of `replayed`, whose last is the largest, run as CUDA graphs."""
        self._device = device
        self._free: SimpleQueue[_Lane] = SimpleQueue()
        for _ in range(LANES):
            self._free.put(_Lane(trt, engine, device, replayed))

    def launch(self, inputs: Tensors) -> Callable[[], Tensors]:
        self._device.enter()
        lane = self._free.get()

        def release() -> None:
            self._free.put(lane)

        try:
            outputs = lane.start(inputs)
        except BaseException:
            try:
                lane.stream.wait()  # A copy may still be reading the lane's memory.
            finally:
                release()
            raise

        def wait() -> Tensors:
            try:
                lane.stream.wait()
                return {name: values.copy() for name, values in outputs.items()}
            finally:
                release()

        return wait


class _Binding:
    """A context that is set to one shape of the inputs, with a place in memory for each tensor."""

    def __init__(self, lane: _Lane, context: Any, inputs: Tensors) -> None:
        self._context, self._stream = context, lane.stream
        trt, engine = lane.trt, lane.engine
        for name, values in inputs.items():
            if not context.set_input_shape(name, values.shape):
                raise BedsideError(
                    f"the model's input {name!r} is past the size that TensorRT built for; use another --engine",
                    reason="ENGINE_FAILED",
                )
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        outputs = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT]
        # Inputs lie together, and so do outputs: a run is one copy each way.
        places, self._end = {}, 0
        for name in (*inputs, *outputs):
            shape, kind = (
                tuple(context.get_tensor_shape(name)),
                np.dtype(trt.nptype(engine.get_tensor_dtype(name))),
            )
            if min(shape, default=0) < 0:
                raise engine_failed(f"TensorRT cannot tell the shape of {name!r}")
            places[name] = (self._end, shape, kind)
            self._end += max(1, -(-math.prod(shape) * kind.itemsize // _ALIGNMENT)) * _ALIGNMENT
        self._middle, self._memory = places[outputs[0]][0], lane.reserve(self._end)
        views: dict[str, NDArray[Any]] = {}
        for name, (start, shape, kind) in places.items():
            views[name] = np.ndarray(shape, kind, self._memory.host.data, start)
            if not context.set_tensor_address(name, self._memory.address + start):
                raise engine_failed(f"TensorRT refused the memory for {name!r}")
        self._inputs = {name: views[name] for name in inputs}
        self.outputs = {name: views[name] for name in outputs}

    def fill(self, inputs: Tensors) -> None:
        for name, values in inputs.items():
            np.copyto(self._inputs[name], values)

    def enqueue(self) -> None:
        self._stream.upload(self._memory, 0, self._middle)
        if not self._context.execute_async_v3(self._stream.handle):
            raise engine_failed("TensorRT did not run the graph")
        self._stream.download(self._memory, self._middle, self._end)


class _Lane:
    """A stream, with the memory and contexts that only it uses. One thread holds it at a time."""

    def __init__(self, trt: Any, engine: Any, device: Device, replayed: Sequence[Tensors]) -> None:
        self.trt, self.engine, self._device = trt, engine, device
        self.stream = Stream(device)
        self._scratch = Memory(device, engine.device_memory_size_v2)
        self._memory = Mirror(device, _ALIGNMENT)
        self._general = self._new_context()
        self._replays = {_shapes(inputs): self._captured(inputs) for inputs in reversed(replayed)}

    def start(self, inputs: Tensors) -> Tensors:
        """The outputs hold their values once the stream has been waited for, and until the next start."""
        if found := self._replays.get(_shapes(inputs)):
            binding, enqueue = found
        else:
            binding = _Binding(self, self._general, inputs)
            enqueue = binding.enqueue
        binding.fill(inputs)
        enqueue()
        return binding.outputs

    def _captured(self, inputs: Tensors) -> tuple[_Binding, Callable[[], None]]:
        # A CUDA graph holds its context's state, so each has a context of its own.
        binding = _Binding(self, self._new_context(), inputs)
        binding.fill(inputs)
        # TensorRT's first run of a shape does work that must not be captured.
        binding.enqueue()
        self.stream.wait()
        return binding, self.stream.capture(binding.enqueue)

    def _new_context(self) -> Any:
        """A lane's contexts never run at once, so they share their working memory."""
        context = self.engine.create_execution_context(
            self.trt.ExecutionContextAllocationStrategy.USER_MANAGED
        )
        if context is None:
            raise engine_failed("TensorRT could not make a context")
        context.set_device_memory(self._scratch.address, self._scratch.size)
        return context

    def reserve(self, size: int) -> Mirror:
        """Memory that is outgrown lives on for as long as a binding holds it."""
        if size > self._memory.size:
            self._memory = Mirror(self._device, 1 << (size - 1).bit_length())
        return self._memory


def _shapes(inputs: Tensors) -> frozenset[tuple[str, tuple[int, ...]]]:
    return frozenset((name, values.shape) for name, values in inputs.items())
