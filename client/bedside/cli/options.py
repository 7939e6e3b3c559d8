"""Options that several commands share."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from bedside import Client, Tls
from bedside._base import DEFAULT_TIMEOUT
from bedside.addresses import DEFAULT_ADDRESS
from bedside.tables import DEFAULT_ENCODING

Command = Callable[..., None]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)


class _Folder(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with suppress(FileNotFoundError, NotADirectoryError):
            Path(value).stat()  # click takes any failure, such as a loop of links, for absence.
        return super().convert(value, param, ctx)


FOLDER = _Folder(file_okay=False, path_type=Path)


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, wrap: wrap(inner), reversed(decorators), command)


def _renamed(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as WANTED=YOURS, such as text=chief_complaint")
    return {wanted.strip().lower(): yours for wanted, _, yours in (pair.partition("=") for pair in pairs)}


def options_for_table(prefix: str = "") -> Callable[[Command], Command]:
    """A command that reads a second table gives that one's options a prefix."""
    return stacked(
        click.option(
            f"--{prefix}column",
            f"{prefix}renamed".replace("-", "_"),
            multiple=True,
            metavar="WANTED=YOURS",
            callback=_renamed,
            help="Your table's name for a column. Repeat it for each.",
        ),
        click.option(
            f"--{prefix}encoding", default=DEFAULT_ENCODING, help="The file's text encoding, such as gbk."
        ),
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
models_option = click.option(
    "--models",
    type=FOLDER,
    metavar="DIR",
    help="A bundle, or a folder of bundles, to use in place of the starters.",
)
demo_option = click.option("--demo", is_flag=True, help="Also load models fitted to synthetic patients.")
table_options = options_for_table()
_connection_options = stacked(
    click.option(
        "--server",
        metavar="HOST:PORT",
        envvar="BEDSIDE_SERVER",
        show_envvar=True,
        default=DEFAULT_ADDRESS,
        help="The server to ask, or several with commas between. TLS is on unless it is loopback.",
    ),
    click.option("--local", is_flag=True, help="Answer in this process. --models and --demo imply it."),
    click.option(
        "--fallback",
        type=click.Choice(["local"]),
        envvar="BEDSIDE_FALLBACK",
        help="If the server cannot be reached, answer from the models of `bedside models pull`.",
    ),
    models_option,
    demo_option,
    click.option("--tls-ca", type=EXISTING_FILE, envvar="BEDSIDE_CA", help="The authority to trust, as PEM."),
    click.option("--tls-cert", type=EXISTING_FILE, envvar="BEDSIDE_CERT", help="Your certificate, as PEM."),
    click.option("--tls-key", type=EXISTING_FILE, envvar="BEDSIDE_CERT_KEY", help="Its private key, as PEM."),
    click.option("--api-key", help="An API key. Safer from other users of this machine: BEDSIDE_API_KEY."),
    click.option("--token", envvar="BEDSIDE_TOKEN", show_envvar=True, help="An OIDC access token."),
    click.option(
        "--kerberos",
        metavar="SERVICE@HOST",
        envvar="BEDSIDE_KERBEROS",
        help="Sign in with your Kerberos ticket to the server of this name.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        default=DEFAULT_TIMEOUT,
        help="Seconds to wait for each answer.",
    ),
)


def with_client(command: Command) -> Command:
    """Add the connection options, and pass the command an open `client` in their place."""

    @_connection_options
    @functools.wraps(command)
    def connected(
        *,
        server: str,
        local: bool,
        models: Path | None,
        demo: bool,
        timeout: float,
        **options: Any,
    ) -> None:
        files = [options.pop(name) for name in ("tls_ca", "tls_cert", "tls_key")]
        remote = {name: options.pop(name) for name in ("api_key", "token", "kerberos", "fallback")}
        if local or models or demo:
            client = Client.local(models, demo=demo, timeout=timeout)
        else:
            client = Client(server, tls=Tls(*files) if any(files) else None, timeout=timeout, **remote)
        with client:
            command(client=client, **options)

    return connected
