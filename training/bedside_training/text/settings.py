"""The options that every text question's training takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from bedside.cli.options import EXISTING_PATH, options_for_table, stacked
from bedside_training.text.encoders import STARTER

DEFAULT_EPOCHS = 3
DEFAULT_BATCH_SIZE = 32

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
        "--batch-size", type=_COUNT, default=DEFAULT_BATCH_SIZE, help="Rows in a step. Raise it on a GPU."
    ),
    click.option(
        "--pretrain",
        type=EXISTING_PATH,
        metavar="NOTES",
        help="First continue masked-language pre-training on a table with a text column, or a folder of notes.",
    ),
    options_for_table("pretrain-"),
    click.option("--pretrain-epochs", type=_COUNT, default=1),
    click.option(
        "--teacher",
        metavar="ENCODER",
        help="A larger encoder to fine-tune and distil, or a bundle trained on this data.",
    ),
    click.option("--teacher-epochs", type=_COUNT, default=2),
    click.option(
        "--excerpts",
        type=click.IntRange(0),
        default=1,
        help="How many random excerpts of each text the teacher labels too.",
    ),
)


@dataclass(frozen=True)
class TextSettings:
    """The values of `text_options`."""

    encoder: str
    layers: int | None
    vocabulary: int
    epochs: int | None
    learning_rate: float | None
    batch_size: int
    pretrain: Path | None
    pretrain_renamed: Mapping[str, str]
    pretrain_encoding: str
    pretrain_epochs: int
    teacher: str | None
    teacher_epochs: int
    excerpts: int

    def describe(self) -> str:
        def named(source: str) -> str:
            return "the starter's encoder" if source == STARTER else f"`{Path(source).name}`"

        layers = f"the first {self.layers} layers of " if self.layers else ""
        pretrained = ", pre-trained further on notes with whole-word masking" if self.pretrain else ""
        taught = f", taught by a fine-tuned {named(self.teacher)}" if self.teacher else ""
        return f"Fine-tuned from {layers}{named(self.encoder)}{pretrained}{taught}, and exported in int8."
