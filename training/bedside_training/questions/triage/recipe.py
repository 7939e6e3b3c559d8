"""The triage recipe: one encoder with a head for scope and for each label column."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import click
import numpy as np

from bedside.cli.options import EXISTING_FILE, Command, stacked, table_options
from bedside.cli.patients import date_order_option
from bedside.errors import InvalidInput
from bedside_export.red_flags import add_red_flags
from bedside_runtime.cores import on_all_cores
from bedside_runtime.models import Model
from bedside_runtime.questions.triage.complaint import MARK_COUNT, language_of, normalised
from bedside_runtime.questions.triage.config import (
    ENCODER,
    SCOPES,
    Head,
    Label,
    Language,
    TriageConfig,
)
from bedside_runtime.questions.triage.ngrams import NGRAMS, output_name
from bedside_runtime.questions.triage.question import Triage
from bedside_training.datasets import MIN_PATIENTS, Dataset
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Predictions
from bedside_training.progress import say
from bedside_training.questions.triage import scoring
from bedside_training.questions.triage.examples import HEADS, Example, read_examples
from bedside_training.questions.triage.labels import choose_labels, label_matrix
from bedside_training.questions.triage.ngrams import write_ngram_model
from bedside_training.questions.triage.scope import out_of_scope
from bedside_training.recipe import Card, Draft, Job, Records
from bedside_training.text.calibration import fit_blend
from bedside_training.text.settings import TextSettings, text_options
from bedside_training.text.tasks import Examples, TextTask
from bedside_training.text.training import train_text_graph

_MIN_LANGUAGE_SHARE = 0.02
_MARK_DROPOUT = 0.15
_DECLINED_SHARE = 0.05

_plain_option = click.option(
    "--plain", is_flag=True, help="The encoder alone, as in the paper: no word weights and no linear model."
)
_red_flags_option = click.option("--red-flags", type=EXISTING_FILE, help="Your own red-flag rules to add.")


class TriageRecipe:
    """Triage, from a table of complaints.

    DATA has a text column and any of department, disease and urgency (emergency, soon or routine).
    Optional columns: age, sex, patient_id, date, split. Join equally right labels with "|".
    """

    def data_options(self, command: Command) -> Command:
        return stacked(table_options, date_order_option)(command)

    def fit_options(self, command: Command) -> Command:
        return stacked(text_options, _plain_option, _red_flags_option)(command)

    def read(self, path: Path, **options: Any) -> Dataset[Example]:
        return read_examples(path, **options)

    def fit(
        self, job: Job, train: Records[Example], valid: Records[Example], **options: Any
    ) -> Draft[Example]:
        """Only the starter passes `labels`, `min_complaint_chance`, and `public` for texts with no secret."""
        if red_flags := options.pop("red_flags"):
            add_red_flags(job.writer, red_flags)
        labels = options.pop("labels", None) or _labels(train)
        min_patients = 2 if options.pop("public", False) else MIN_PATIENTS
        ids = {name: [label.id for label in each] for name, each in labels.items()}
        plain, min_chance = options.pop("plain"), options.pop("min_complaint_chance", 0)
        heads = {name: Head(labels=each) for name, each in labels.items()}
        heads["scope"] = Head(labels=[Label(id=scope) for scope in SCOPES])
        languages, settings = _languages(train), TextSettings(**options)
        declined = out_of_scope(len(train) // 2, list(languages), job.seed)
        copies = max(1, round(_DECLINED_SHARE * len(train) / len(declined)))
        generator = np.random.default_rng(job.seed)
        task = TextTask(
            _examples([*train, *declined * copies], heads, generator),
            _examples(valid, heads),
            normalised,
            [(record.patient, record.value.complaint.text) for record in job.held_out],
            MARK_COUNT,
            min_patients,
            labels=ids,
            focused=not plain,
        )
        train_text_graph(job, ENCODER, task, settings)
        if not plain:
            say("Fitting the n-gram model")
            write_ngram_model(job.writer.folder / NGRAMS, train, ids, min_patients)
        config = TriageConfig(languages=languages, heads=heads, min_complaint_chance=min_chance)
        return Draft(config, _card(heads, settings, plain))

    def calibrate(self, model: Model, records: Records[Example]) -> TriageConfig:
        triage = cast(Triage, model.question)
        complaints = [record.value.complaint for record in records]
        read = [complaint.as_read() for complaint in complaints]
        chunks = list(on_all_cores(lambda some: [triage.model.scores(some)[0]], read))
        raw = {output: np.concatenate([chunk[output] for chunk in chunks]) for output in chunks[0]}
        heads = dict(triage.config.heads)
        for name, scorer in triage.model.scorers.items():
            weights = label_matrix([record.value.labels.get(name, {}) for record in records], scorer.ids)
            if (usable := weights.any(1)).any():
                scores = np.array(
                    [raw[output][usable] for output in (name, output_name(name)) if output in raw]
                )
                penalties = scorer.penalties(complaints)[usable]
                sharpness, *ngram = fit_blend(scores, weights[usable, :-1] > 0, penalties)
                fitted = {"temperature": round(1 / sharpness, 4), "ngram_weight": round(sum(ngram), 4)}
                heads[name] = heads[name].model_copy(update=fitted)
        return triage.config.model_copy(update={"heads": heads})

    def predict(self, model: Model, records: Records[Example]) -> Predictions:
        return scoring.predict(model, records)

    def baselines(
        self, model: Model, train: Records[Example], test: Records[Example]
    ) -> dict[str, Predictions]:
        return scoring.tf_idf(model, train, test)

    def metrics(self, predictions: Predictions) -> dict[str, Metric]:
        if found := scoring.triage_metrics(predictions):
            return found
        raise InvalidInput("the table has none of the label columns that this model answers")


def _labels(train: Records[Example]) -> dict[str, list[Label]]:
    labels = {}
    for head in HEADS:
        chosen, seen = choose_labels(head, train), choose_labels(head, train, min_patients=1)
        if rare := len(seen) - len(chosen):
            say(
                f"{head}: {rare} of {len(seen)} labels have under {MIN_PATIENTS} training patients and are left out"
            )
        if len(chosen) > 1:
            labels[head] = chosen
    if not labels:
        raise InvalidInput(
            f"too little data: a column needs two labels with {MIN_PATIENTS} training patients each"
        )
    return labels


def _languages(train: Records[Example]) -> list[Language]:
    counts = Counter(language_of(record.value.complaint.text) for record in train)
    if 2 * counts[None] > len(train):
        raise InvalidInput.at("text", "most complaints are neither Chinese nor English")
    return sorted(
        each for each, count in counts.items() if each and count >= _MIN_LANGUAGE_SHARE * len(train)
    )


def _examples(
    records: Records[Example], heads: Mapping[str, Head], generator: np.random.Generator | None = None
) -> Examples:
    """With a generator, some rows lose their age and sex, since callers may leave them out."""
    complaints = [record.value.complaint for record in records]
    if generator:
        bare = generator.random(len(complaints)) < _MARK_DROPOUT
        complaints = [c._replace(age=None, sex=0) if b else c for c, b in zip(complaints, bare, strict=True)]
    labels = [{"scope": {"complaint": 1.0}, **record.value.labels} for record in records]
    return Examples(
        [record.patient for record in records],
        [normalised(complaint.text) for complaint in complaints],
        {
            name: label_matrix([each.get(name, {}) for each in labels], [x.id for x in head.labels])[:, :-1]
            for name, head in heads.items()
        },
        [complaint.as_read().marks() for complaint in complaints],
    )


def _card(heads: Mapping[str, Head], settings: TextSettings, plain: bool) -> Card:
    answers = ", ".join(
        f"{name} ({len(head.labels)} labels)" for name, head in heads.items() if name != "scope"
    )
    return Card(
        intended_use=f"Suggests {answers} for a complaint, to support the person who routes the patient.",
        method=f"{settings.describe()}{' A linear model over words is added.' * (not plain)} Calibrated after export.",
        limits=[
            "It chooses among its own labels, even when the right one is not among them.",
            "Red flags are rules that no clinician has reviewed. No flag does not mean that a patient is safe.",
            *([] if "urgency" in heads else ["It learned no urgency, so only red flags set one."]),
        ],
    )
