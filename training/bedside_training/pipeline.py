"""From a dataset to a bundle, the same way for every question: fit, export, calibrate, evaluate."""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import torch

from bedside.errors import InvalidInput
from bedside.readers.sources import files_in
from bedside_export.writer import BundleWriter, new_bundle
from bedside_runtime.bundle import Bundle, Manifest, checksum
from bedside_training.cards import FullCard
from bedside_training.datasets import Dataset, Parts, count_patients, describe_split, split
from bedside_training.evaluation.assessment import Assessment
from bedside_training.evaluation.overlap import Fingerprint, Overlap, save_fingerprints
from bedside_training.evaluation.results import Results, examine
from bedside_training.fitting import accelerator
from bedside_training.progress import is_main_process, say
from bedside_training.recipe import Job, recipe_for
from bedside_training.reports.outputs import Outputs, add_report

_USES = ("training", "validation", "testing")


@dataclass(frozen=True)
class Plan:
    question: str
    out: Path
    name: str
    seed: int = 0
    test_after: date | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """For the recipe's `fit`."""
    card: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the model card that the caller knows better than the recipe."""
    outputs: Outputs = field(default_factory=Outputs)


def train(dataset: Dataset[Any], plan: Plan) -> Results | None:
    """Run again with the same data and plan, it resumes. Only the main process returns results."""
    recipe = recipe_for(plan.question)
    parts = _checked(split(dataset.records, plan.test_after))
    say(
        f"{len(parts.train):,} records to train on, {len(parts.valid):,} to validate, {len(parts.test):,} to test"
    )
    checkpoints = _checkpoint_folder(dataset, plan)
    torch.manual_seed(plan.seed)
    with new_bundle(plan.out, keep=is_main_process()) as writer:
        checkpoints.mkdir(mode=0o700, parents=True, exist_ok=True)
        job = Job(writer, checkpoints, plan.seed, [*parts.valid, *parts.test])
        draft = recipe.fit(job, parts.train, parts.valid, **plan.options)
        accelerator().end_training()
        if not is_main_process():
            return None
        say("Calibrating and evaluating the exported model")
        identity = (plan.question, plan.name, dataset.synthetic)
        model = writer.seal(*identity, draft.config.model_dump(mode="json", exclude_defaults=True), card="")
        config = recipe.calibrate(model, parts.valid).model_dump(mode="json", exclude_defaults=True)
        model = writer.seal(*identity, config)
        rivals = {name: predict(model, parts.test) for name, predict in draft.rivals.items()}
        rivals = rivals or recipe.baselines(model, parts.train, parts.test)
        predictions = recipe.predict(model, parts.test)
        results = examine(recipe, predictions, rivals, Overlap(status="none"))
        uses = dict(zip(_USES, map(count_patients, parts), strict=True))
        design = describe_split(dataset.records, plan.test_after)
        assessment = Assessment(dataset, uses, design, predictions, rivals, results)
        words = draft.card.model_copy(update=dict(plan.card))
        card = FullCard(words=words, training_patients=uses["training"], results=results.shareable())
        save_fingerprints(writer.folder, [Fingerprint.of([parts.train, parts.valid], [parts.test])])
        seal_with_report(writer, model.bundle.manifest, card, assessment)
    shutil.rmtree(checkpoints.parent)
    plan.outputs.write(assessment, Bundle.open(plan.out))
    return results


def seal_with_report(
    writer: BundleWriter, manifest: Manifest, card: FullCard, assessment: Assessment
) -> None:
    sealed = (manifest.question, manifest.name, manifest.synthetic, manifest.config)
    card.save(writer.folder)
    add_report(assessment, writer.seal(*sealed, card.markdown(manifest.name, manifest.synthetic)).bundle)
    writer.seal(*sealed)


def _checked(parts: Parts[Any]) -> Parts[Any]:
    for part, records in zip(_USES, parts, strict=True):
        if not records:
            raise InvalidInput(f"no patient is left for {part}; bring more data, or change the split")
    return parts


def _checkpoint_folder(dataset: Dataset[Any], plan: Plan) -> Path:
    """Named after the data and the settings, so that a changed run never resumes from another's state."""
    digest = hashlib.sha256(repr((plan.seed, plan.test_after, sorted(plan.options.items()))).encode())
    for path in (value for _, value in sorted(plan.options.items()) if isinstance(value, Path)):
        for file in files_in(path) if path.is_dir() else filter(Path.is_file, [path]):
            digest.update(checksum(file).encode())
    for record in dataset.records:
        digest.update(repr(record).encode())
    out = plan.out.resolve()
    return out.with_name(f".{out.name}.work") / digest.hexdigest()[:16]
