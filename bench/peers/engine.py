"""The same complaints with no server, on the server's core: the ceiling, and what lies under it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from bedside import triage_request
from bedside_runtime.bundle import Bundle
from bedside_runtime.models import Model
from bedside_runtime.questions.triage.complaint import Complaint
from bedside_runtime.questions.triage.config import ENCODER
from bedside_runtime.questions.triage.question import Triage
from bedside_runtime.steps import run_together
from bedside_runtime.tensors import Tensors
from bench.peers.served.classifier import Classifier
from bench.serving import SERVER_CORE, on_cores, seconds_of

BATCH = 128


def encode(model: Model, texts: Sequence[str]) -> list[Tensors]:
    reader = cast(Triage, model.question).model.reader
    return model.graphs[ENCODER].run([Complaint(text).rows(reader)[0] for text in texts])


def bare_rates(bundle: Bundle, stock: Path, tokens: int, texts: Sequence[str]) -> dict[str, float]:
    """Complaints a second. Each way has a tokenizer of its own, since a tokenizer remembers words."""
    os.environ.update(PEER_MODEL=str(stock), PEER_TOKENS=str(tokens))
    bare, whole, classify = Model(bundle), Model(bundle), Classifier()
    ways: dict[str, Callable[[Sequence[str]], object]] = {
        "stock": lambda batch: classify([text.encode() for text in batch]),
        "engine": lambda batch: encode(bare, batch),
        "question": lambda batch: run_together([whole.answer(triage_request(text)) for text in batch]),
    }
    seconds = dict.fromkeys(ways, 0.0)
    with on_cores(SERVER_CORE):
        for start in range(0, len(texts), BATCH):
            for name, way in ways.items():
                seconds[name] += seconds_of(partial(way, texts[start : start + BATCH]))
    return {name: len(texts) / taken for name, taken in seconds.items()}
