"""Putting a hospital's own red-flag rules into a triage bundle."""

import shutil
from pathlib import Path

from bedside_export.writer import BundleWriter
from bedside_runtime.questions.triage.config import EXTRA_RED_FLAGS
from bedside_runtime.questions.triage.red_flags import RedFlags


def add_red_flags(writer: BundleWriter, rules: Path) -> None:
    RedFlags(rules)  # So that a mistake is reported at once, against the user's own file.
    shutil.copyfile(rules, writer.folder / EXTRA_RED_FLAGS)
