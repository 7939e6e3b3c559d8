"""How every text question gets its network: load, prune, pre-train, fine-tune or distil, export."""

import math
from collections.abc import Sequence

import numpy as np

from bedside_export.text import add_text_graph
from bedside_export.text_network import TextNetwork
from bedside_training.fitting import Schedule, Stage, autocast
from bedside_training.progress import say
from bedside_training.recipe import Job
from bedside_training.text.classifier import Labelled, fine_tune
from bedside_training.text.encoders import Encoder, load_encoder
from bedside_training.text.notes import read_pretraining_notes
from bedside_training.text.pretraining import pretrain
from bedside_training.text.settings import DEFAULT_BATCH_SIZE, DEFAULT_EPOCHS, TextSettings
from bedside_training.text.tasks import TextTask
from bedside_training.text.teaching import Teacher, ready_teacher, taught, with_excerpts
from bedside_training.text.vocabulary import add_characters, prune_vocabulary

MIN_STEPS = 400
"""Small tables get more epochs, up to MAX_EPOCHS, so that the new heads have time to learn."""
MAX_EPOCHS = 20
_EXPORT_CHECK_ROWS = 3000


def train_text_graph(job: Job, graph: str, task: TextTask, settings: TextSettings) -> None:
    """Fit a network with a head for each target, and add it to the job's bundle."""
    notes = _notes(task, settings)
    encoder = _fitted_encoder(task, settings, settings.encoder, settings.layers)
    _pretrain(encoder, notes, settings, job.stage("Pre-training"))
    examples = task.train
    if source := settings.teacher:
        teacher = ready_teacher(source, graph, task) or _trained_teacher(job, task, settings, source, notes)
        examples = taught(with_excerpts(examples, settings.excerpts, job.seed), teacher)
    train, valid = examples.labelled(encoder.reader), task.valid.labelled(encoder.reader)
    steps_per_epoch = -(-len(train.rows) // settings.batch_size)
    epochs = settings.epochs or min(MAX_EPOCHS, max(DEFAULT_EPOCHS, MIN_STEPS // steps_per_epoch))
    network, schedule = _network(encoder, task), _schedule(encoder, epochs, settings, settings.learning_rate)
    fine_tune(network, train, valid, settings.batch_size, schedule, job.stage("Fine-tuning"))

    say("Exporting")
    # One changed answer among a few validation rows would look like a loss, so training rows fill up.
    filler = task.train.labelled(encoder.reader, max(0, _EXPORT_CHECK_ROWS - len(valid.rows)))
    targets = {head: np.concatenate([valid.targets[head], filler.targets[head]]) for head in valid.targets}
    check = Labelled([*valid.rows, *filler.rows], targets)
    add_text_graph(job.writer, graph, network, encoder.reader, check.rows, check.hits)


def _notes(task: TextTask, settings: TextSettings) -> list[str]:
    if not settings.pretrain:
        return []
    source = settings.pretrain, settings.pretrain_renamed, settings.pretrain_encoding
    return list(map(task.normalise, read_pretraining_notes(*source, task.held_out)))


def _fitted_encoder(task: TextTask, settings: TextSettings, source: str, layers: int | None) -> Encoder:
    encoder = load_encoder(source, layers)
    texts = list(zip(task.train.patients, task.train.texts, strict=True))
    add_characters(encoder, texts, task.min_patients)
    prune_vocabulary(encoder, texts, settings.vocabulary, task.min_patients)
    encoder.reserve_marks(task.mark_count)
    return encoder


def _pretrain(encoder: Encoder, notes: Sequence[str], settings: TextSettings, stage: Stage) -> None:
    if notes:
        pretrain(
            encoder, notes, settings.batch_size, _schedule(encoder, settings.pretrain_epochs, settings), stage
        )


def _network(encoder: Encoder, task: TextTask) -> TextNetwork:
    sizes = {head: target.shape[1] for head, target in task.train.targets.items()}
    return TextNetwork(encoder.bert, sizes, task.focused)


def _schedule(encoder: Encoder, epochs: int, settings: TextSettings, rate: float | None = None) -> Schedule:
    """Deep encoders need small steps, and large batches bear larger ones."""
    by_depth = 2e-4 if encoder.bert.config.num_hidden_layers <= 6 else 5e-5
    usual = by_depth * math.sqrt(settings.batch_size / DEFAULT_BATCH_SIZE)
    return Schedule(epochs, rate or usual, half_precision=True)


def _trained_teacher(
    job: Job, task: TextTask, settings: TextSettings, source: str, notes: Sequence[str]
) -> Teacher:
    encoder = _fitted_encoder(task, settings, source, None)
    _pretrain(encoder, notes, settings, job.stage("Pre-training the teacher"))
    network, schedule = _network(encoder, task), _schedule(encoder, settings.teacher_epochs, settings)
    train, valid = task.train.labelled(encoder.reader), task.valid.labelled(encoder.reader)
    fine_tune(network, train, valid, settings.batch_size, schedule, job.stage("Teacher"))
    return Teacher(encoder.reader, autocast(network.bert.device)(network.predict))
