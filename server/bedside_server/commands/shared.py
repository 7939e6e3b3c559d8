"""What the management commands have in common."""

import functools
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from bedside.cli.options import Command
from bedside.cli.output import say, show_table
from bedside_server.options import with_settings
from bedside_server.settings import Settings
from bedside_server.store.database import Database
from bedside_server.store.tables import now

_STORE_SETTINGS = ("database", "data_dir", "audit_key_file")
"""What the commands that manage a server need to find its database."""
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def with_database(command: Command) -> Command:
    """Pass the command `settings` and their open `database`."""

    @with_settings(*_STORE_SETTINGS)
    @functools.wraps(command)
    def connected(*, settings: Settings, **options: Any) -> None:
        with closing(Database(settings)) as database:
            command(settings=settings, database=database, **options)

    return connected


class Moment(click.ParamType):  # type: ignore[type-arg]  # Not generic before click 8.4.
    """A date, a time, or a span such as 90d that counts from now in `direction`."""

    name = "time"

    def __init__(self, direction: int) -> None:
        self._direction = direction

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            if span := re.fullmatch(r"(\d+)([smhd])", value):
                return now() + self._direction * timedelta(**{_UNITS[span[2]]: int(span[1])})
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except ValueError, OverflowError:
            self.fail("write 2030-01-31, 2030-01-31T14:00 (UTC unless it has a zone), 12h or 90d", param, ctx)


def stamp(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else ""


def print_rows(rows: Iterable[Mapping[str, Any]], as_json: bool, if_none: str) -> None:
    if as_json:
        for row in rows:
            click.echo(json.dumps(row, ensure_ascii=False))
    elif table := list(rows):
        cells = (
            [str(cell)[:12] if name == "digest" else str(cell or "") for name, cell in r.items()]
            for r in table
        )
        show_table([name.capitalize() for name in table[0]], cells)
    else:
        say(if_none)
