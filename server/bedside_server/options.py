"""Settings as a command's options: each is read from a flag, else the environment, else the settings file."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from bedside.cli.options import EXISTING_FILE, Command, stacked
from bedside.errors import InvalidInput
from bedside_runtime.rule_files import read_rule_file
from bedside_server.settings import Settings, as_table, flag_of


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Add --config and these settings' flags, or all of them, and pass the command `settings`."""
    names = names or tuple(Settings.model_fields)
    config_option = click.option(
        "--config",
        type=EXISTING_FILE,
        envvar="BEDSIDE_CONFIG",
        show_envvar=True,
        help="A TOML file of settings, named as the flags are.",
    )

    def decorate(command: Command) -> Command:
        @stacked(config_option, *map(_option, names))
        @functools.wraps(command)
        def configured(*, config: Path | None, **options: Any) -> None:
            values = {name: value for name, value in _read(config).items() if name in names}
            values |= {name: value for name in names if (value := options.pop(name)) is not None}
            try:
                settings = Settings(**values)
            except ValidationError as error:
                first = error.errors()[0]
                raise InvalidInput.at(flag_of(str(first["loc"][0])), first["msg"].lower()) from None
            command(settings=settings, **options)

        return configured

    return decorate


def _option(name: str) -> Callable[[Command], Command]:
    field = Settings.model_fields[name]
    default = f" Default: {field.default}" if field.default else ""
    return click.option(
        flag_of(name),
        is_flag=field.annotation is bool,
        default=None,
        metavar=field.title,
        envvar=f"BEDSIDE_{name.upper()}",
        help=f"{field.description}{default}",
    )


def _read(config: Path | None) -> dict[str, Any]:
    table = read_rule_file(config, "settings", "docs/operating.md") if config else {}
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if (field := Settings.model_fields.get(name)) is None:
            raise InvalidInput(f"{config}: {key!r} is not a setting; `bedside serve --help` lists them")
        if name in values:
            raise InvalidInput(f"{config}: {name} is set twice; keep one")
        if config and name == "ehr_keys":
            with suppress(ValueError, AttributeError):  # Settings reports a wrong form.
                sources = as_table(value) if isinstance(value, str) else value
                value = {
                    k: at if "://" in str(at) else str(_beside(config, str(at))) for k, at in sources.items()
                }
        is_path = isinstance(value, str) and field.title in ("FILE", "DIR")
        values[name] = _beside(config, value) if config and is_path else value
    return values


def _beside(config: Path, path: str) -> Path:
    return config.parent / Path(path).expanduser()
