import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from app.errors import Invalid, Unavailable
from app.store import schema
from app.store.database import engine, writing
from app.store.tables import Base


def test_the_migrations_make_the_tables(either_database):
    assert schema.migrate() == schema.migrate()
    with engine().connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_newer_than_the_code_is_refused(either_database):
    schema.migrate()
    with writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="schema 9999, which is newer than this Neatwork"):
        schema.migrate()


def test_a_bad_url_is_refused_without_being_quoted(home, monkeypatch):
    monkeypatch.setenv("NEATWORK_DATABASE_URL", "mysql://user:hunter2@127.0.0.1/neatwork")
    with pytest.raises(Invalid, match="NEATWORK_DATABASE_URL") as refusal:
        schema.migrate()
    assert "hunter2" not in str(refusal.value)
