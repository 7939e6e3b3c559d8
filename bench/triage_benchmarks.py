"""Triage on fixed public splits: `python -m bench.triage_benchmarks DATA OUT RUN...`.

Each run is one `bedside train triage`, whose bundle and figures stay in OUT. All but `zh_default`, which is
for timing, start from public encoders. Pre-training sees no validation or test row.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import click
import polars as pl

from bedside import Client, triage_request
from bedside.cli.options import EXISTING_PATH, FOLDER
from bedside_training.datasets import default_part
from bedside_training.starters.triage.tables import public_set

STUDENT = (
    "--encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --layers 3 --vocabulary 24000"
    " --epochs 4"
)
BERT = "google-bert/bert-base-chinese"
ENGLISH = "--encoder sentence-transformers/all-MiniLM-L6-v2 --layers 2 --vocabulary 4000 --epochs 2"
RUNS = {
    "zh_bert": f"zh.csv --encoder {BERT} --epochs 1 --plain",
    "zh_student": f"zh.csv {STUDENT}",
    "zh_pretrained": f"zh.csv {STUDENT} --pretrain zh_notes.csv",
    "zh_distilled": f"zh.csv {STUDENT} --teacher {BERT} --teacher-epochs 4 --excerpts 10 --batch-size 128",
    "zh_default": "zh_20000.csv",
    "en_department": f"en_department.csv {ENGLISH}",
    "en_disease": f"en_disease.csv {ENGLISH}",
}
SPEED_ROWS = 500
FORUM_NOTES = 16_000


def with_split(table: pl.DataFrame, key: str) -> pl.DataFrame:
    return table.with_columns(split=pl.Series([default_part(each) for each in table[key]]))


def chinese(data: Path) -> pl.DataFrame:
    text = pl.concat_str("age", "diseaseName", "title", "conditionDesc", separator=" ")
    table = with_split(
        public_set(data, "zh-iflytek-triage").select("department", "disease", text=text), "text"
    )
    # The patient key is the text as typed; its case and spacing must not merge rows across the split.
    return table.with_columns(patient_id=pl.col("text").rank("dense"))


def notes(data: Path, table: pl.DataFrame) -> pl.DataFrame:
    """To pre-train on: the training rows, and questions from other health forums."""
    forums = {
        "zh-39ask-departments": "text",
        "zh-forum-questions": "text",
        "zh-toyhom-internal-medicine": "ask",
    }
    questions = [public_set(data, name).select(text=column) for name, column in forums.items()]
    others = pl.concat(questions).filter(pl.col("text") != "").unique(maintain_order=True)
    return pl.concat([table.filter(split="train").select("text"), others.sample(FORUM_NOTES, seed=0)])


def survey(data: Path, name: str, site: str, label: str, head: str) -> pl.DataFrame:
    """Visits that lead with a symptom. A site's visits of one year share a split."""
    visits = public_set(data, name).filter(pl.col("rfv1_module") == "symptom", pl.col(label, site) != "")
    columns = {head: pl.col(label), "patient_id": pl.concat_str("year", site, separator="/")}
    return with_split(visits.select("text", "age", "sex", **columns), "patient_id")


def write_tables(data: Path, out: Path) -> None:
    table = chinese(data)
    table.write_csv(out / "zh.csv")
    table.sample(20_000, seed=0).write_csv(out / "zh_20000.csv")
    notes(data, table).write_csv(out / "zh_notes.csv")
    survey(data, "en-namcs-office", "physician", "specialty", "department").write_csv(
        out / "en_department.csv"
    )
    visits = survey(data, "en-nhamcs-emergency", "hospital", "icd10_3", "disease")
    counts = (
        visits.group_by("disease", maintain_order=True)
        .len()
        .sort("len", descending=True, maintain_order=True)
    )
    visits.filter(pl.col("disease").is_in(counts["disease"][:130].to_list())).write_csv(
        out / "en_disease.csv"
    )


def complaints_per_second(bundle: Path, table: Path) -> float:
    """Of processor time, so as on one core."""
    texts = pl.read_csv(table, infer_schema=False).filter(split="test")["text"][:SPEED_ROWS]
    with Client.local(bundle, timeout=600) as client:
        started = time.process_time()
        answered = sum(result.HasField("triage") for result in client.stream(map(triage_request, texts)))
        return answered / (time.process_time() - started)


@click.command()
@click.argument("data", type=EXISTING_PATH)
@click.argument("out", type=FOLDER)
@click.argument("runs", nargs=-1, type=click.Choice(list(RUNS)))
def main(data: Path, out: Path, runs: tuple[str, ...]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_tables(data, out)
    for run in runs or RUNS:
        arguments, figures = RUNS[run].split(), out / f"{run}.json"
        if not figures.exists():
            command = [sys.executable, "-m", "bedside", "train", "triage", *arguments, "--out", run, "--json"]
            started = time.monotonic()
            figures.write_bytes(subprocess.run(command, cwd=out, stdout=subprocess.PIPE, check=True).stdout)
            print(f"{run}: trained in {(time.monotonic() - started) / 60:.1f} minutes")
        results = json.loads(figures.read_bytes())
        print(
            f"{run}: {results['cases']} test rows, {complaints_per_second(out / run, out / arguments[0]):.0f}/s"
        )
        for name, value in results["metrics"].items():
            print(
                f"  {name:32}{value} {results['intervals'][name]}, TF-IDF {results['baselines']['tf_idf'].get(name)}"
            )


if __name__ == "__main__":
    main()
