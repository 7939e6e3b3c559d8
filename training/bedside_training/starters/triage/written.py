"""The model-written complaints."""

from collections.abc import Iterator

from bedside_runtime.questions.triage.complaint import Complaint
from bedside_training.datasets import Record
from bedside_training.questions.triage.examples import Example, shares
from bedside_training.starters.triage.tables import HERE

# These files range widely. Holding out whole blocks of them calibrates the model on complaints
# unlike any that it has seen, as real ones will be.
_HELD_OUT_BY_BLOCK = ("colloquial", "consultations", "registration")


def written_records() -> Iterator[Record[Example]]:
    for path in sorted((HERE / "wordings").glob("*.txt")):
        for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
            header, *texts = block.strip().splitlines()
            _, code, departments, urgency = header.split()
            labels = {"department": shares(departments.split("|")), "urgency": {urgency: 1.0}}
            if code != "-":
                labels["disease"] = {code: 1.0}
            for text in texts:
                key = texts[0] if path.stem in _HELD_OUT_BY_BLOCK else text
                yield Record(key, Example(Complaint(text), labels))
