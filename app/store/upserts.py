"""SQLAlchemy has INSERT ... ON CONFLICT only for each dialect."""

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, class_mapper

from app.store.tables import Base, Json


def upsert(session: Session, table: type[Base], rows: list[Json], changes: Json) -> None:
    """Add the rows. One that is there already gets the `changes` instead."""
    session.flush()  # On a full disk, a pending delete is what makes room.
    connection = session.connection()
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    key = class_mapper(table).primary_key
    connection.execute(insert.values(rows).on_conflict_do_update(index_elements=key, set_=changes))
