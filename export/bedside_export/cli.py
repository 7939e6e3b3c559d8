"""`bedside export`."""

from pathlib import Path

import click

from bedside.cli.options import EXISTING_FILE, FOLDER
from bedside.errors import InvalidInput
from bedside_export.red_flags import add_red_flags
from bedside_export.writer import new_bundle
from bedside_runtime.bundle import Bundle
from bedside_runtime.engines import open_engine
from bedside_runtime.folders import DEFAULT_DATA_DIR
from bedside_runtime.models import Model, choose_bundles


@click.command()
@click.argument("source")
@click.option("--out", type=FOLDER, metavar="DIR", help="Where to write the bundle.")
@click.option("--name", help="A new name for the model.")
@click.option("--red-flags", type=EXISTING_FILE, help="Your own red-flag rules, for a triage bundle.")
@click.option("--tensorrt", is_flag=True, help="Build and check its TensorRT engines, for this GPU.")
@click.option(
    "--data-dir",
    type=FOLDER,
    default=DEFAULT_DATA_DIR,
    envvar="BEDSIDE_DATA_DIR",
    metavar="DIR",
    help="The server's data folder, which keeps those engines.",
)
def export(
    source: str, out: Path | None, name: str | None, red_flags: Path | None, tensorrt: bool, data_dir: Path
) -> None:
    """Verify a bundle on this machine and write it again, or build its TensorRT engines.

    SOURCE is a bundle's folder, or a question's name for its starter.

    \b
      bedside export triage --red-flags ours.toml --out models/triage
      bedside export models/triage --tensorrt
    """
    if not out and (name or red_flags or not tensorrt):
        raise InvalidInput("--out is missing; say where to write the bundle")
    bundle = _find(source)
    engine = open_engine("tensorrt", data_dir) if tensorrt else None
    if out:
        bundle = _rewritten(bundle, out, name, red_flags)
    if engine and Model(bundle, engine).description.engine == engine.name:
        click.echo(f"Its TensorRT engines are in {data_dir}. Use them with: bedside serve --engine tensorrt")
    elif engine:
        click.echo("Nothing to build: all of its graphs stay on the CPU.")


def _rewritten(bundle: Bundle, out: Path, name: str | None, red_flags: Path | None) -> Bundle:
    manifest = bundle.manifest
    with new_bundle(out) as writer:
        writer.copy_from(bundle)
        if red_flags:
            if manifest.question != "triage":
                raise InvalidInput("--red-flags: only a triage bundle has red flags")
            add_red_flags(writer, red_flags)
        model = writer.seal(manifest.question, name or manifest.name, manifest.synthetic, manifest.config)
    click.echo(f"Wrote {out} ({model.bundle.digest[:12]}). Serve it with: bedside serve --models {out}")
    return Bundle(out, model.bundle.manifest, model.bundle.digest)


def _find(source: str) -> Bundle:
    if Path(source).is_dir():
        return Bundle.open(Path(source))
    if starter := (choose_bundles(demo=True) | choose_bundles()).get(source.replace("-", "_")):
        return starter
    raise InvalidInput(f"{source}: neither a bundle's folder nor a question, such as triage")
