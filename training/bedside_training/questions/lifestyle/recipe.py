"""The lifestyle recipe: rules label the sentences, and one encoder learns a head for each factor."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import click
import numpy as np

from bedside.cli.options import EXISTING_FILE, Command, stacked, table_options
from bedside.cli.patients import date_order_option
from bedside.errors import InvalidInput
from bedside_runtime.bundle import STARTERS
from bedside_runtime.models import Model
from bedside_runtime.questions.lifestyle.config import ENCODER, UNKNOWN, Factor, LifestyleConfig
from bedside_runtime.questions.lifestyle.notes import MAX_NOTE_CHARACTERS, is_english
from bedside_runtime.questions.lifestyle.question import Lifestyle
from bedside_runtime.questions.lifestyle.sentences import normalised
from bedside_training.datasets import MIN_PATIENTS, Dataset, default_part
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Predictions
from bedside_training.progress import say
from bedside_training.questions.lifestyle import scoring
from bedside_training.questions.lifestyle.labels import (
    LabelledSentence,
    RuleLabeller,
    as_examples,
    gold_sentences,
    gold_statuses,
    is_gold,
)
from bedside_training.questions.lifestyle.rules import read_rules
from bedside_training.recipe import Card, Draft, Job, Records
from bedside_training.table_records import RECORD_COLUMNS
from bedside_training.text.calibration import fit_temperature
from bedside_training.text.encoders import STARTER
from bedside_training.text.notes import Note, read_notes
from bedside_training.text.settings import TextSettings, text_options
from bedside_training.text.tasks import TextTask
from bedside_training.text.training import train_text_graph

DEFAULT_WRITTEN = 6000
MIN_SENTENCES = 10
"""A factor that is stated less often than this cannot be learned."""

_gold_option = click.option(
    "--gold",
    type=EXISTING_FILE,
    help="A table of texts with a column of right statuses for each factor. It is only tested on.",
)
_rule_options = stacked(
    click.option("--rules", type=EXISTING_FILE, help="Your own rules and factors to add."),
    click.option(
        "--written",
        type=click.IntRange(0, 200_000),
        default=DEFAULT_WRITTEN,
        show_default=True,
        help="How many model-written sentences to add to your notes.",
    ),
)


class LifestyleRecipe:
    """Lifestyle, from English notes that need no labels.

    DATA is a table with a text column (optional: patient_id, date, split), a text file, FHIR or HL7,
    or a folder of them. To score against labels, give the table a column for each factor.
    """

    def data_options(self, command: Command) -> Command:
        return stacked(table_options, date_order_option, _gold_option)(command)

    def fit_options(self, command: Command) -> Command:
        return stacked(text_options, _rule_options)(command)

    def read(self, path: Path, **options: Any) -> Dataset[Note]:
        gold_path = options.pop("gold")
        renamed = options.pop("renamed")
        # With a gold table, the label columns are its alone.
        shared = {k: v for k, v in renamed.items() if not gold_path or k in ("text", *RECORD_COLUMNS)}
        dataset = _readable(read_notes(path, shared, **options))
        if gold_path and dataset.records:
            _add_gold(dataset, _readable(read_notes(gold_path, renamed, **options)))
        return dataset

    def fit(self, job: Job, train: Records[Note], valid: Records[Note], **options: Any) -> Draft[Note]:
        """The starter passes `public`, because its texts hold no secret."""
        min_patients = 2 if options.pop("public", False) else MIN_PATIENTS
        labeller = RuleLabeller(read_rules(extra := options.pop("rules")), train)
        if extra:
            shutil.copyfile(extra, job.writer.folder / scoring.EXTRA_RULES)
        noted, written = labeller.notes(train), labeller.written(options.pop("written"), job.seed)
        sentences, factors = [*noted, *written], labeller.factors
        _check_stated(noted, sentences, factors)
        if not (checks := _best_labels(labeller, valid)):
            raise InvalidInput("no validation note mentions any factor; bring more notes")
        settings = TextSettings(**options)
        method = settings.describe()
        if settings.encoder == STARTER:
            settings = replace(settings, encoder=str(STARTERS / "lifestyle"))
        examples = as_examples(sentences, factors), as_examples(checks, factors)
        labels = {name: factor.labels for name, factor in factors.items()}
        held_out = [(record.patient, record.value.text) for record in job.held_out]
        task = TextTask(*examples, normalised, held_out, min_patients=min_patients, labels=labels)
        train_text_graph(job, ENCODER, task, settings)
        card = _card(factors, method, len(noted), len(written), is_gold(valid, factors))
        rivals = scoring.fit_rivals(labeller, sentences)
        return Draft(LifestyleConfig(factors=factors), card, rivals)

    def calibrate(self, model: Model, records: Records[Note]) -> LifestyleConfig:
        lifestyle = cast(Lifestyle, model.question)
        factors = dict(lifestyle.config.factors)
        sentences = _best_labels(scoring.labeller_of(model, records), records)
        labelled = as_examples(sentences, factors).labelled(lifestyle.reader)
        outputs = model.graphs[ENCODER].run(labelled.rows)
        for name, target in labelled.targets.items():
            logits = np.array([output[name] for output in outputs]).reshape(target.shape)
            # Only findings carry a probability, and the many plain unknowns would swamp them.
            shown = target.any(1) & (logits.argmax(1) != factors[name].labels.index(UNKNOWN))
            if shown.any():
                temperature = fit_temperature(logits[shown], target[shown] > 0)
                factors[name] = factors[name].model_copy(update={"temperature": temperature})
        return LifestyleConfig(factors=factors)

    def predict(self, model: Model, records: Records[Note]) -> Predictions:
        return scoring.predict(model, records)

    def baselines(self, model: Model, train: Records[Note], test: Records[Note]) -> dict[str, Predictions]:
        labeller = scoring.labeller_of(model, train)
        sentences = [*labeller.notes(train), *labeller.written(DEFAULT_WRITTEN)]
        return {name: rival(model, test) for name, rival in scoring.fit_rivals(labeller, sentences).items()}

    def metrics(self, predictions: Predictions) -> dict[str, Metric]:
        return scoring.lifestyle_metrics(predictions)


def _readable(dataset: Dataset[Note]) -> Dataset[Note]:
    """Without the notes that serving would not read."""
    records, dataset.records = dataset.records, []
    for record in records:
        if len(record.value.text) > MAX_NOTE_CHARACTERS:
            dataset.problems[f"left out: a note is over {MAX_NOTE_CHARACTERS:,} characters"] += 1
        elif not is_english(record.value.text):
            dataset.problems["left out: not in English"] += 1
        else:
            dataset.records.append(record)
    return dataset


def _add_gold(dataset: Dataset[Note], gold: Dataset[Note]) -> None:
    """The gold table becomes the test part, and its patients and texts leave the rest."""
    if not any(record.value.columns for record in gold.records):
        raise InvalidInput("--gold: the table has no labels; add a column for each factor, such as tobacco")
    factors = read_rules().factors
    if absent := [name for name in factors if not is_gold(gold.records, [name])]:
        say(f"--gold has no column for {', '.join(absent)}; name yours, as in --column {absent[0]}=NAME")
    for name, factor in factors.items():  # So that a wrong label is refused before training.
        for record in gold.records:
            gold_statuses(record.value, name, factor)
    patients = {record.patient for record in gold.records}
    texts = {normalised(record.value.text) for record in gold.records}
    kept = [r for r in dataset.records if r.patient not in patients and normalised(r.value.text) not in texts]
    if shared := len(dataset.records) - len(kept):
        dataset.problems["left out: its patient or text is in --gold"] += shared
    dataset.problems.update({f"in --gold, {problem}": count for problem, count in gold.problems.items()})
    dataset.places |= {f"in --gold, {problem}": places for problem, places in gold.places.items()}
    dataset.unnamed |= gold.unnamed
    dataset.records = [
        *(r._replace(split="valid" if default_part(r.patient) == "valid" else "train") for r in kept),
        *(r._replace(split="test") for r in gold.records),
    ]


def _best_labels(labeller: RuleLabeller, records: Records[Note]) -> list[LabelledSentence]:
    gold = is_gold(records, labeller.factors)
    return gold_sentences(records, labeller.factors) if gold else labeller.notes(records)


def _check_stated(
    noted: Sequence[LabelledSentence], every: Sequence[LabelledSentence], factors: Mapping[str, Factor]
) -> None:
    def stated(sentences: Sequence[LabelledSentence]) -> Counter[str]:
        return Counter(name for s in sentences for name, shares in s.shares.items() if UNKNOWN not in shares)

    in_notes, in_all = stated(noted), stated(every)
    say(f"Sentences that the rules gave a status: {', '.join(f'{n} {in_notes[n]:,}' for n in factors)}")
    if rare := [name for name in factors if in_all[name] < MIN_SENTENCES]:
        raise InvalidInput(
            f"{rare[0]}: under {MIN_SENTENCES} distinct training sentences state it; "
            "widen its topics and rules, or bring more notes"
        )


def _card(factors: Mapping[str, Factor], method: str, noted: int, written: int, gold: bool) -> Card:
    basis = "labelled sentences" if gold else "the rules' labels, which makes them too confident"
    return Card(
        intended_use=f"Finds {', '.join(factors)} in English notes, each with its sentence for a person to check.",
        method=f"{method} It learned from {noted:,} sentences labelled by rules and {written:,} model-written ones.",
        limits=[
            "Unknown means that no sentence was found, not that the habit is absent.",
            "A sentence with none of a factor's topic words is not read for that factor.",
            f"Probabilities are calibrated to {basis}.",
            "No clinician has reviewed the rules.",
        ],
    )
