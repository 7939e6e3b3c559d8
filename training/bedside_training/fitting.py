"""The one fitting loop: seeded, resumable, on every device that the launcher gives it."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from bedside.errors import BedsideError
from bedside_training.progress import is_main_process, say, track

CHECKPOINT_SECONDS = 60
_WARMUP_SHARE = 0.06


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    weight_decay: float = 0.01
    half_precision: bool = False
    """Use bfloat16 where the hardware has it. It pays only for wide layers."""


@dataclass(frozen=True)
class Stage:
    """One fit of a run."""

    title: str
    seed: int = 0
    checkpoint: Path | None = None


def fit[Batch](
    network: nn.Module,
    batches: Callable[[np.random.Generator], Sequence[Batch]],
    loss: Callable[[nn.Module, Batch], Tensor],
    schedule: Schedule,
    stage: Stage,
    score: Callable[[], float] | None = None,
    rate_factor: Callable[[str], float] = lambda _: 1.0,
) -> None:
    """Fit `network` in place, and leave it in evaluation mode on the training device.

    `batches` gives one epoch's batches. `loss` must call the module that it is handed, and put its
    tensors on that module's device. With `score` (higher is better) the best epoch is kept.
    `rate_factor` scales the learning rate by parameter name.
    """
    run = _Run(network, schedule, stage, rate_factor)
    for epoch in range(run.epoch, schedule.epochs):
        mine = run.share(batches(np.random.default_rng([stage.seed, epoch])))
        title = f"{stage.title}, epoch {epoch + 1} of {schedule.epochs}"
        network.train()
        losses = [
            run.step(loss, mine[step], (epoch + (step + 0.5) / len(mine)) / schedule.epochs)
            for step in track(range(run.steps, len(mine)), len(mine) - run.steps, title)
        ]
        network.eval()
        with torch.no_grad():
            scored = score() if score else None
        run.finish_epoch(scored)
        results = [f"loss {np.mean(losses):.3f}"] if losses else []
        say(f"{title}: {', '.join(results + ([] if scored is None else [f'validation {scored:.3f}']))}")
    run.save()
    if run.best_weights:
        network.load_state_dict(run.best_weights)
    network.eval()


def shuffled_batches(count: int, size: int) -> Callable[[np.random.Generator], list[Any]]:
    """`batches` for `fit`: arrays of row indices."""
    return lambda generator: np.array_split(generator.permutation(count), -(-count // size))


def batches_by_length(lengths: Sequence[int], size: int) -> Callable[[np.random.Generator], list[Any]]:
    """As `shuffled_batches`, with rows of like length together so that little is padding.

    `size` is the mean number of rows: batches of short rows hold more, and of long rows fewer.
    """
    sizes = np.array(lengths)

    def epoch(generator: np.random.Generator) -> list[Any]:
        order = np.argsort(sizes * generator.uniform(0.9, 1.1, len(sizes)))
        filled = np.cumsum(np.sqrt(sizes[order])) / np.sqrt(sizes).mean() // size
        groups = np.split(order, np.flatnonzero(np.diff(filled)) + 1)
        return [groups[index] for index in generator.permutation(len(groups))]

    return epoch


def accelerator() -> Accelerator:
    # A batch may leave some heads unused.
    handlers = [DistributedDataParallelKwargs(find_unused_parameters=True)]
    return Accelerator(cpu=not torch.cuda.is_available(), kwargs_handlers=handlers)


def autocast(device: torch.device, wanted: bool = True) -> torch.autocast:
    fast = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and fast)


class _Run:
    """The state that a checkpoint holds."""

    def __init__(
        self, network: nn.Module, schedule: Schedule, stage: Stage, rate_factor: Callable[[str], float]
    ) -> None:
        self._network, self._schedule, self._stage = network, schedule, stage
        self._accelerator = accelerator()
        self._wrapped = self._accelerator.prepare(network)
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, values in network.named_parameters():
            decay = schedule.weight_decay if values.ndim > 1 else 0
            groups.setdefault((schedule.learning_rate * rate_factor(name), decay), []).append(values)
        self._optimiser = torch.optim.AdamW(
            [
                {"params": group, "peak": peak, "weight_decay": decay}
                for (peak, decay), group in groups.items()
            ],
            fused=True,
        )
        self.epoch = self.steps = 0
        self.best_score, self.best_weights = -math.inf, dict[str, Any]()
        self._saved_at = time.monotonic()
        if stage.checkpoint and stage.checkpoint.exists():
            state = torch.load(stage.checkpoint, map_location="cpu", weights_only=True)
            network.load_state_dict(state["weights"])
            self._optimiser.load_state_dict(state["optimiser"])
            self.epoch, self.steps, self.best_score, self.best_weights = state["progress"]
            say(f"{stage.title}: resuming from its checkpoint")

    def share[Batch](self, batches: Sequence[Batch]) -> list[Batch]:
        """This process's batches. All take as many steps, or one would wait for ever."""
        processes, mine = self._accelerator.num_processes, self._accelerator.process_index
        return [
            batches[(step * processes + mine) % len(batches)] for step in range(-(-len(batches) // processes))
        ]

    def step[Batch](self, loss: Callable[[nn.Module, Batch], Tensor], batch: Batch, progress: float) -> float:
        # Seeding each step lets a resumed run repeat an uninterrupted one exactly.
        place = (self._stage.seed, self.epoch, self.steps, self._accelerator.process_index)
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * min(progress / _WARMUP_SHARE, (1 - progress) / (1 - _WARMUP_SHARE))
        with autocast(self._accelerator.device, self._schedule.half_precision):
            value = loss(self._wrapped, batch)
        if not value.isfinite():
            raise BedsideError(f"{self._stage.title}: the loss is not a number; lower the learning rate")
        self._accelerator.backward(value)
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.steps += 1
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.save()
        return float(value.detach())

    def finish_epoch(self, score: float | None) -> None:
        self.epoch, self.steps = self.epoch + 1, 0
        if score is not None and score >= self.best_score:
            self.best_score, self.best_weights = float(score), copy.deepcopy(self._network.state_dict())

    def save(self) -> None:
        if (path := self._stage.checkpoint) and is_main_process():
            state = {
                "weights": self._network.state_dict(),
                "optimiser": self._optimiser.state_dict(),
                "progress": (self.epoch, self.steps, self.best_score, self.best_weights),
            }
            torch.save(state, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
        self._saved_at = time.monotonic()
