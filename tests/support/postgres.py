"""A real PostgreSQL server of the tests' own, on a private socket."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from support.needs import need

PASSWORD = "tr0ub4dor-3"


class Server:
    def __init__(self, folder):
        self.folder = folder

    def url(self, database):
        return f"postgresql://tester:{PASSWORD}@/{database}?host={self.folder}"

    def execute(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def seed(self, sql):
        """Make the database `seed` afresh, and give its URL."""
        self.execute("drop database if exists seed with (force)")
        self.execute("create database seed")
        self.execute(sql, "seed")
        return self.url("seed")

    def databases(self):
        names = {name for (name,) in self.execute("select datname from pg_database")}
        return names - {"postgres", "template0", "template1", "seed"}


@contextmanager
def postgres_server():
    """A server whose login `tester` may create databases, and is no superuser."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    need(initdb, "PostgreSQL is not installed")
    programs = Path(initdb).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([programs / program, *arguments], user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "-D", "data", "-U", "admin", "-E", "UTF8", "--no-sync")
        Path(folder, "data", "pg_hba.conf").write_text("local all admin trust\nlocal all all password\n")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
        try:
            with psycopg.connect(host=folder, user="admin", dbname="postgres") as connection:
                connection.execute(f"create role tester login createdb password '{PASSWORD}'")
            yield Server(folder)
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
