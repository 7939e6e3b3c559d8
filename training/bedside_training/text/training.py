"""How every text question gets its network: load, prune, pre-train, fine-tune or distil, export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from scipy.special import softmax

from bedside.cli.options import EXISTING_PATH, stacked
from bedside_export.text import add_text_graph
from bedside_export.text_network import TextNetwork
from bedside_runtime.bundle import MANIFEST, Bundle
from bedside_runtime.models import Model
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import TOKENIZER, TextReader
from bedside_training.datasets import MIN_PATIENTS
from bedside_training.fitting import Schedule, autocast
from bedside_training.progress import say, track
from bedside_training.recipe import Job
from bedside_training.text.classifier import BATCH_ROWS, TOKEN_DROPOUT, Labelled, Targets, fine_tune
from bedside_training.text.encoders import STARTER, Encoder, load_encoder
from bedside_training.text.notes import read_note_texts
from bedside_training.text.pretraining import pretrain
from bedside_training.text.vocabulary import add_characters, prune_vocabulary

TEACHER_SHARE = 0.7
"""Of the student's target; the rest is the label."""
DEFAULT_EPOCHS = 4
MIN_STEPS = 300
"""Small tables get more epochs, up to MAX_EPOCHS, so that the new heads have time to learn."""
MAX_EPOCHS = 20
_EXPORT_CHECK_ROWS = 3000
_TEACHER_ROWS = 256

_COUNT = click.IntRange(1)
text_options = stacked(
    click.option(
        "--encoder",
        default=STARTER,
        help="What to start from: a Hugging Face model's name or folder, or a bundle. The default needs no internet.",
    ),
    click.option("--layers", type=_COUNT, help="Keep only the encoder's first layers."),
    click.option("--vocabulary", type=click.IntRange(1000), default=32_000, help="The most tokens to keep."),
    click.option("--epochs", type=_COUNT, help=f"By default {DEFAULT_EPOCHS}, or more for a small table."),
    click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), help="By default, by size."),
    click.option(
        "--pretrain",
        type=EXISTING_PATH,
        metavar="NOTES",
        help="First continue masked-language pre-training on a table with a text column, or a folder of notes.",
    ),
    click.option("--pretrain-epochs", type=_COUNT, default=1),
    click.option(
        "--teacher",
        metavar="ENCODER",
        help="A larger encoder to fine-tune and distil, or a bundle trained on this data.",
    ),
    click.option("--teacher-epochs", type=_COUNT, default=2),
)


@dataclass(frozen=True)
class TextSettings:
    """The values of `text_options`."""

    encoder: str
    layers: int | None
    vocabulary: int
    epochs: int | None
    learning_rate: float | None
    pretrain: Path | None
    pretrain_epochs: int
    teacher: str | None
    teacher_epochs: int

    def describe(self) -> str:
        def named(source: str) -> str:
            return "the starter's encoder" if source == STARTER else f"`{Path(source).name}`"

        layers = f"the first {self.layers} layers of " if self.layers else ""
        pretrained = ", pre-trained further on notes with whole-word masking" if self.pretrain else ""
        taught = f", taught by a fine-tuned {named(self.teacher)}" if self.teacher else ""
        return f"Fine-tuned from {layers}{named(self.encoder)}{pretrained}{taught}, and exported in int8."


@dataclass(frozen=True)
class Examples:
    """Labelled texts, before any tokenizer has seen them."""

    patients: Sequence[str]
    texts: Sequence[str]
    targets: Targets
    marks: Sequence[Sequence[int]] | None = None
    token_dropout: float = TOKEN_DROPOUT
    """Zero it where one lost word, such as "not", turns a label over."""

    def labelled(self, reader: TextReader, count: int | None = None) -> Labelled:
        marks = self.marks or [()] * len(self.texts)
        rows = [reader.row(reader.ids(text), m) for text, m in zip(self.texts[:count], marks, strict=False)]
        targets = {head: target[:count] for head, target in self.targets.items()}
        return Labelled(rows, targets, self.token_dropout)


@dataclass(frozen=True)
class TextTask:
    train: Examples
    valid: Examples
    normalise: Callable[[str], str]
    """What the question does to a text before tokenising; pre-training notes get the same."""
    mark_count: int = 0
    min_patients: int = MIN_PATIENTS
    """Lower it only for text that is public."""
    labels: Mapping[str, list[str]] | None = None
    """As the finished model will list them."""
    focused: bool = False
    """Learn how much each token counts, so that chatter does not dilute what matters."""


def train_text_graph(job: Job, graph: str, task: TextTask, settings: TextSettings) -> None:
    """Fit a network with a head for each target, and add it to the job's bundle."""
    encoder = prepare_encoder(job, task, settings, settings.encoder, settings.layers, "Pre-training")
    train = task.train.labelled(encoder.reader)
    if settings.teacher:
        train = replace(train, targets=_taught_targets(job, graph, task, settings, settings.teacher))
    steps_per_epoch = -(-len(train.rows) // BATCH_ROWS)
    epochs = settings.epochs or min(MAX_EPOCHS, max(DEFAULT_EPOCHS, MIN_STEPS // steps_per_epoch))
    network, valid = _network(encoder, task), task.valid.labelled(encoder.reader)
    fine_tune(
        network, train, valid, _schedule(encoder, epochs, settings.learning_rate), job.stage("Fine-tuning")
    )

    say("Exporting")
    # One changed answer among a few validation rows would look like a loss, so training rows fill up.
    filler = task.train.labelled(encoder.reader, max(0, _EXPORT_CHECK_ROWS - len(valid.rows)))
    targets = {head: np.concatenate([valid.targets[head], filler.targets[head]]) for head in valid.targets}
    check = Labelled([*valid.rows, *filler.rows], targets)
    add_text_graph(job.writer, graph, network, encoder.reader, check.rows, check.hits)


def prepare_encoder(
    job: Job, task: TextTask, settings: TextSettings, source: str, layers: int | None, title: str
) -> Encoder:
    encoder = load_encoder(source, layers)
    texts = list(zip(task.train.patients, task.train.texts, strict=True))
    add_characters(encoder, texts, task.min_patients)
    prune_vocabulary(encoder, texts, settings.vocabulary, task.min_patients)
    encoder.reserve_marks(task.mark_count)
    if settings.pretrain:
        notes = map(task.normalise, read_note_texts(settings.pretrain))
        pretrain(encoder, notes, _schedule(encoder, settings.pretrain_epochs), job.stage(title))
    return encoder


def _network(encoder: Encoder, task: TextTask) -> TextNetwork:
    sizes = {head: target.shape[1] for head, target in task.train.targets.items()}
    return TextNetwork(encoder.bert, sizes, task.focused)


def _schedule(encoder: Encoder, epochs: int, learning_rate: float | None = None) -> Schedule:
    """Deep encoders need small steps."""
    by_size = 2e-4 if encoder.bert.config.num_hidden_layers <= 6 else 5e-5
    return Schedule(epochs, learning_rate or by_size, half_precision=True)


def _taught_targets(job: Job, graph: str, task: TextTask, settings: TextSettings, source: str) -> Targets:
    if ready := _ready_teacher(source, task):
        rows = task.train.labelled(TextReader.load(ready.bundle.file(TOKENIZER))).rows
        starts = track(
            range(0, len(rows), _TEACHER_ROWS), -(-len(rows) // _TEACHER_ROWS), "Asking the teacher"
        )
        opinions = [each for at in starts for each in ready.graphs[graph].run(rows[at : at + _TEACHER_ROWS])]
        return _blended(task.train.targets, opinions)
    encoder = prepare_encoder(job, task, settings, source, None, "Pre-training the teacher")
    teacher, train = _network(encoder, task), task.train.labelled(encoder.reader)
    schedule = _schedule(encoder, settings.teacher_epochs)
    fine_tune(teacher, train, task.valid.labelled(encoder.reader), schedule, job.stage("Teacher"))
    with autocast(teacher.bert.device):
        return _blended(train.targets, teacher.predict(train.rows))


def _ready_teacher(source: str, task: TextTask) -> Model | None:
    """A bundle that already has this task's labels teaches as it is."""
    if not (task.labels and Path(source, MANIFEST).exists()):
        return None
    model = Model(Bundle.open(Path(source)))
    return model if {head: list(ids) for head, ids in model.question.labels.items()} == task.labels else None


def _blended(targets: Targets, opinions: Sequence[Tensors]) -> Mapping[str, np.ndarray]:
    """Where a row has no label for a head, the teacher's opinion is all that it teaches."""
    blended = {}
    for head, target in targets.items():
        taught = softmax([opinion[head] for opinion in opinions], axis=1)
        blended[head] = (TEACHER_SHARE * taught + (1 - TEACHER_SHARE) * target).astype(np.float32)
    return blended
