"""What a question hands over to have a text network trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from bedside_runtime.tokens import TextReader
from bedside_training.datasets import MIN_PATIENTS
from bedside_training.text.classifier import TOKEN_DROPOUT, Labelled, Targets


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
    held_out: Sequence[tuple[str, str]]
    """The patient and text of each validation and test record, which pre-training must not see."""
    mark_count: int = 0
    min_patients: int = MIN_PATIENTS
    """Lower it only for text that is public."""
    labels: Mapping[str, list[str]] | None = None
    """As the finished model will list them."""
    focused: bool = False
    """Learn how much each token counts, so that chatter does not dilute what matters."""
