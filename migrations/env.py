"""Alembic's entry point. `app.store.schema` supplies the connection."""

from alembic import context

from app.store.tables import Base, SafeText

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=lambda kind, item, _: "sa.Text()" if isinstance(item, SafeText) else False,
)
context.run_migrations()
