"""Mappings from a hospital's codes to others: its own table, or its OMOP vocabulary."""

import unicodedata
from collections import defaultdict
from pathlib import Path

import polars as pl

from bedside.errors import InvalidInput
from bedside.readers.table import LOST_DIGITS, lost_digits
from bedside.systems import canonical_system
from bedside.tables import open_table
from bedside_runtime.history import MIN_PATIENTS
from bedside_runtime.terminology import ICD_DIAGNOSES, Term
from bedside_training.cohorts.cohort import Cohort
from bedside_training.cohorts.files import Folder
from bedside_training.cohorts.options import CohortOptions

type Mappings = dict[str, tuple[str, ...]]


def read_mapping(path: Path, options: CohortOptions) -> Mappings:
    """A code on several rows stands for all of its targets."""
    targets = defaultdict(set)
    table = open_table(path, ["code", "to_system", "to_code"], ["system"], encoding=options.encoding)
    numeric = {name: table.numeric_lines(name) for name in ("code", "to_code")}
    for line, cells, problem in table.rows():
        cells["system"] = cells["system"] or options.system
        if problem or not all(cells.values()):
            problem = problem or "fill in system, code, to_system and to_code, or remove the row"
            raise InvalidInput(f"{path}, line {line}: {problem}")
        for system, code in (("system", "code"), ("to_system", "to_code")):
            if lost_digits(canonical_system(cells[system]), cells[code], line in numeric[code]):
                raise InvalidInput(f"{path}, line {line}: {LOST_DIGITS}")
        targets[_token(cells["system"], cells["code"])].add(_token(cells["to_system"], cells["to_code"]))
    if not targets:
        raise InvalidInput(f"{path}: no rows below the header; add some, or leave --mapping out")
    return {source: tuple(sorted(to)) for source, to in sorted(targets.items())}


def read_concepts(folder: Folder) -> pl.DataFrame:
    """CONCEPT, with any table of a site's own concepts, such as 2b_concept."""
    names = {"concept", *(name for name in folder.tables if name.endswith("_concept") and "_to_" not in name)}
    columns = {
        "id": "concept_id",
        "system": "vocabulary_id",
        "code": "concept_code",
        "display": "concept_name",
    }
    return pl.concat(folder.read(name, columns) for name in sorted(names)).drop_nulls(["system", "code"])


def standard_mapping(folder: Folder, cohort: Cohort) -> Mappings:
    """OMOP's "Maps to", for the standard concepts that enough of the cohort's patients have.

    A cohort with ICD diagnoses keeps them: they have a hierarchy, and code lists are written in them.
    """
    concepts = read_concepts(folder).select("id", "system", "code")
    if concepts.is_empty():
        raise InvalidInput(f"--vocabulary: {folder.path} has no CONCEPT table; give the folder that holds it")
    columns = {"id": "concept_id_1", "to": "concept_id_2", "relationship": "relationship_id"}
    links = folder.read("concept_relationship", columns, invalid="invalid_reason")
    links = links.filter(pl.col("id") != pl.col("to"), pl.col("invalid").is_null(), relationship="Maps to")
    systems = {name: canonical_system(name) for name in concepts["system"].unique()}
    system, code = pl.col("system").replace(systems), pl.col("code")
    undotted = pl.when(system.str.starts_with("icd")).then(code.str.replace(".", "", literal=True))
    terms = concepts.select("id", system, code=undotted.otherwise(code))
    seen = cohort.events.select("patient", pl.col("system", "code").cast(pl.String)).unique()
    if seen["system"].is_in(ICD_DIAGNOSES).any():
        links = links.join(terms.filter(pl.col("system").is_in(ICD_DIAGNOSES)), on="id", how="anti")
    having = seen.join(terms, on=["system", "code"]).join(links, on="id", how="left")
    common = having.group_by(to=pl.coalesce("to", "id")).agg(pl.col("patient").n_unique())
    tokens = terms.select("id", token=pl.format("{}|{}", "system", "code"))
    pairs = (
        links.join(common.filter(pl.col("patient") >= MIN_PATIENTS), on="to", how="semi")
        .join(tokens, on="id")
        .join(tokens, left_on="to", right_on="id")
        .group_by("token")
        .agg(pl.col("token_right").unique().sort())
    )
    return {source: tuple(to) for source, to in pairs.sort("token").iter_rows()}


def _token(system: str, code: str) -> str:
    return str(Term.parse(unicodedata.normalize("NFKC", f"{system}|{code}")))
