"""Bringing a database to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from app.errors import Unavailable
from app.store.database import or_unavailable, writing_engine

MIGRATION_LOCK = 0x4E454154


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    # The folder is beside `app` in a checkout and in an installed wheel alike.
    location = Path(__file__).parents[2] / "migrations"
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    return config


def migrate() -> str | None:
    """Returns the schema's revision."""
    with or_unavailable(), writing_engine().begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        config = alembic_config(connection)
        scripts = ScriptDirectory.from_config(config)
        known = {script.revision for script in scripts.walk_revisions()}
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise Unavailable(
                f"The database has schema {current}, which is newer than this Neatwork. "
                "Upgrade Neatwork, or restore a backup from before the upgrade."
            )
        command.upgrade(config, "head")
        return scripts.get_current_head()
