from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from colonnade_service import database
from colonnade_service.settings import Settings


def test_the_migrations_build_the_tables_that_the_code_expects(tmp_path):
    engine = database.connect(Settings(data_dir=tmp_path, database_url=None))
    database.migrate(engine)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), database.Base.metadata) == []
    engine.dispose()
