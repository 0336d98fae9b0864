"""Seed databases and each trial's copy. Triggers in the copy log the rows that are written, whoever writes them."""

from pathlib import Path

from sandtable_adapters.backends.databases.base import DatabaseCopy, SeedDatabase
from sandtable_adapters.extras import how_to_install
from sandtable_spec import SandtableError
from sandtable_spec.domain import Database

__all__ = ["DatabaseCopy", "SeedDatabase", "open_seed"]


def open_seed(database: Database, folder: Path) -> SeedDatabase:
    """Read a seed, and make it ready to be copied. `folder` is the domain's."""
    if file := database.file_in(folder):
        from sandtable_adapters.backends.databases.sqlite import SqliteSeed

        return SqliteSeed(file, database.url_scheme)
    try:
        from sandtable_adapters.backends.databases.postgres import PostgresSeed
    except ImportError:
        raise SandtableError(f"a PostgreSQL seed needs psycopg.\n{how_to_install('postgres')}") from None
    return PostgresSeed(database.address)
