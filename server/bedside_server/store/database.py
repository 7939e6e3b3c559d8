"""Connecting to SQLite or PostgreSQL, and keeping the schema current."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlmodel import Session

from bedside.errors import InvalidInput, NotReady, Unavailable
from bedside.plugins import needing_extra
from bedside_server.settings import Settings
from bedside_server.store.files import create_once
from bedside_server.store.tables import REVISION

log = logging.getLogger(__name__)

SQLITE_FILE = "bedside.db"
_MIGRATION_LOCK = 0xBED51DE
# A database that has gone silent must become an error, not a hang. The URL can override each.
_POSTGRES_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "application_name": "bedside",
}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.reachable = True
        """Whether the last use of the database succeeded."""
        self.is_shared = bool(settings.database)
        try:
            if settings.database:
                self.engine = _postgres(settings.database)
            else:
                self.engine = _sqlite(create_once(settings.data_dir / SQLITE_FILE, _create_sqlite))
            _migrate(self.engine)
        except DBAPIError as error:
            raise NotReady(
                f"cannot use the database ({_cause(error)}); check --database or --data-dir",
                reason="NO_DATABASE",
            ) from None

    def __str__(self) -> str:
        url = self.engine.url
        return f"the database {url.database}" + (f" on {url.host}" if url.host else "")

    @contextmanager
    def session(self) -> Iterator[Session]:
        """One transaction, committed when the block ends."""
        with (
            self.explaining_failure(),
            Session(self.engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        """The cause is for the operator's log; callers learn only that the database is away."""
        try:
            yield
        except SQLAlchemyError as error:
            if self.reachable:
                log.error("the database failed: %s", _cause(error))
            self.reachable = False
            raise Unavailable(
                "the server cannot use its database, and gives no answer without an audit record; try again",
                reason="DATABASE_UNAVAILABLE",
                retry_after=0.25,
            ) from None
        if not self.reachable:
            log.info("the database is back")
        self.reachable = True

    def close(self) -> None:
        self.engine.dispose()


def _cause(error: SQLAlchemyError) -> str:
    """Only the first line, since PostgreSQL's later ones can quote a row."""
    return str(getattr(error, "orig", None) or type(error).__name__).partition("\n")[0]


def _postgres(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except ArgumentError, ValueError:
        url = sa.URL.create("unreadable")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidInput.at("--database", "write postgresql://USER@HOST/NAME, or leave it out for SQLite")
    url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
    with needing_extra("postgres"):
        return sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, pool_timeout=3)


def _sqlite(path: Path) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(path))
    return sa.create_engine(url, hide_parameters=True, connect_args={"timeout": 10})


def _create_sqlite(path: Path) -> None:
    engine = _sqlite(path)
    _migrate(engine)
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    engine.dispose()


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""


def _migrate(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        revision = _revision(connection)
    if revision > REVISION:
        raise NotReady("the database was upgraded by a newer Bedside; upgrade this one too")
    if revision < REVISION:
        from alembic import command, config  # Slow to import, and seldom needed.

        with engine.begin() as connection:
            # Replicas that start together take turns.
            lock = f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if engine.name == "sqlite" else lock)
            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", "bedside_server.store:migrations")
            command.upgrade(alembic, "head")
