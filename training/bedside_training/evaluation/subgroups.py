"""A recipe's metrics by age, sex and language, without the groups that are too small to show."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Set

from bedside.errors import InvalidInput
from bedside_runtime.bundle import Stored
from bedside_training.datasets import MIN_PATIENTS
from bedside_training.evaluation.estimates import Estimate, estimate
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Case, Predictions

NOT_RECORDED = "not recorded"

_AGE_STARTS = (18, 40, 65, 80)
_AGE_BANDS = ("under 18", "18–39", "40–64", "65–79", "80 and over")
_GROUP_OF: dict[str, Callable[[Case], str]] = {
    "age": lambda case: "" if case.age is None else _AGE_BANDS[bisect_right(_AGE_STARTS, case.age)],
    "sex": lambda case: case.sex,
    "language": lambda case: case.language,
}
TRAITS = tuple(_GROUP_OF)

type Metrics = Callable[[Predictions], Mapping[str, Metric]]


class Group(Stored):
    patients: int
    metrics: dict[str, Estimate]


type Groups = dict[str, Group | None]
"""None where a group is suppressed."""


def suppressed(patients: Mapping[str, Set[str]]) -> set[str]:
    """The small groups, and the next smallest until the whole less the shown groups is no small group."""
    hidden: set[str] = set()
    inside: set[str] = set()
    for name in sorted(patients, key=lambda name: (len(patients[name]), name)):
        if 0 < len(patients[name]) < MIN_PATIENTS or 0 < len(inside) < MIN_PATIENTS:
            hidden.add(name)
            inside |= patients[name]
    return hidden


def by_subgroup(metrics: Metrics, predictions: Predictions) -> dict[str, Groups]:
    """By trait, leaving out a trait that no case has."""
    found = {}
    for trait, group_of in _GROUP_OF.items():
        rows: dict[str, list[int]] = defaultdict(list)
        for row, case in enumerate(predictions.cases):
            rows[group_of(case) or NOT_RECORDED].append(row)
        if rows.keys() <= {NOT_RECORDED}:
            continue
        hidden = suppressed({name: {predictions.cases[r].patient for r in rows[name]} for name in rows})
        found[trait] = {
            name: None if name in hidden else _group(metrics, predictions.rows(rows[name]))
            for name in sorted(rows, key=_place)
        }
    return found


def group_table(groups: Groups) -> list[list[str]]:
    """A header, the patients, then a row for each metric; nothing if there are no groups."""
    names = dict.fromkeys(name for group in groups.values() if group for name in group.metrics)
    columns = [
        [name, f"{group.patients:,}", *(str(group.metrics.get(metric, "")) for metric in names)]
        if group
        else [name, "suppressed", *["–"] * len(names)]
        for name, group in groups.items()
    ]
    return [list(row) for row in zip(["", "patients", *names], *columns, strict=True)] if groups else []


def _group(metrics: Metrics, predictions: Predictions) -> Group:
    """Without the metrics of single outcomes, which are many and rest on few events."""
    outcomes = [scores for scores in predictions.scores.values() if not scores.exclusive]
    single = tuple(f"_{label}" for scores in outcomes for label in scores.labels)
    try:
        wanted = {name: metric for name, metric in metrics(predictions).items() if not name.endswith(single)}
    except InvalidInput:  # Nobody in the group has a label that the model answers.
        wanted = {}
    return Group(patients=predictions.patients, metrics=estimate(wanted, predictions.cases))


def _place(name: str) -> tuple[bool, int, str]:
    return name == NOT_RECORDED, _AGE_BANDS.index(name) if name in _AGE_BANDS else 0, name
