"""The user's own back end: how a domain names it, and the tools and tables that it turns out to have."""

import os
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sandtable_spec.domain.base import Model, Name, Text, as_list
from sandtable_spec.domain.tools import Param, Tool
from sandtable_spec.language import Json

_URL = re.compile(r"((\w+)(?:\+\w+)?)://(.*)", re.DOTALL)
_REFERENCE = re.compile(r"(\./)?\w+([./]\w+)*(:\w+(\.\w+)*)?")


def _reference(text: str) -> str:
    if not _REFERENCE.fullmatch(text):
        raise ValueError("must name a module, or something in one\nWrite package.module:name.")
    return text


def _seed(text: str) -> str:
    url = _URL.match(text)
    if url and url[2].lower() not in ("sqlite", "postgresql", "postgres"):
        raise ValueError(f'must be a SQLite file or a postgresql:// URL\nFor {url[2]}, use "state" in its place.')
    return text


_Reference = Annotated[str, AfterValidator(_reference)]


class Database(Model):
    """The database that each trial gets a copy of."""

    seed: Annotated[Name, AfterValidator(_seed)] = Field(
        repr=False, description="A SQLite file, or the postgresql:// URL of a template. It may hold `$VARIABLES`."
    )
    env: str = Field(pattern=r"^[A-Za-z_]\w*$", description="The variable that your code takes its database from.")

    @property
    def address(self) -> str:
        """The seed, with the environment's variables filled in. It may hold a password."""
        return os.path.expandvars(self.seed)

    @property
    def public_seed(self) -> str:
        """The seed without a login or a query."""
        return re.sub(r"(?<=://).*@", "", self.address).partition("?")[0]

    @property
    def url_scheme(self) -> str | None:
        url = _URL.match(self.address)
        return url[1] if url else None

    def file_in(self, folder: Path) -> Path | None:
        """The SQLite file, for a domain in this folder. None if the seed is on a server."""
        url = _URL.match(self.address)
        if url is None:
            return (folder / self.address).resolve()
        if url[2].lower() == "sqlite":
            return (folder / url[3].removeprefix("/")).resolve()
        return None


class Backend(Model):
    """The user's own tools, and the place where they keep their state."""

    tools: _Reference | None = Field(
        None, description="`module:name`: a list of functions or framework tools, or a module or a class of them."
    )
    mcp: list[Text] | None = Field(None, min_length=1, description="The command that starts an MCP server on stdio.")
    database: Database | None = Field(None, description="The database, whose tables are the world.")
    state: _Reference | None = Field(None, description="For state held elsewhere: gives `{table: {key: row}}`.")
    put_row: _Reference | None = Field(None, description="A function(table, key, row), if `state` gives a copy.")
    refusals: Annotated[list[Name], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        [], description="More exception classes that refuse a call, and are no bug in the tool."
    )
    timeout: float = Field(60, gt=0, le=86_400, description="The seconds that one call may take.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.tools) == bool(self.mcp):
            raise ValueError('needs either "tools" or "mcp"\nWrite tools: module:name, or mcp: [python, server.py].')
        if self.put_row and not self.state:
            raise ValueError('has "put_row" but no "state"\nAdd "state", or remove it.')
        return self


class UncheckedParam(Param):
    """A back-end argument whose schema says more than a param can. Its value is left for the tool to check."""


class BackendTool(Tool):
    """A tool that has its schema from the back end. The back end runs it, unless it has `ops` or a `handler`."""

    own_schema: dict[str, Json]

    def input_schema(self, clock: datetime | None = None) -> dict[str, Json]:
        return self.own_schema

    @property
    def runs_in_backend(self) -> bool:
        return not self.ops and not self.handler


def fill_in_for_backend(data: dict[str, Any]) -> None:
    """Write out what a domain with a back end may leave out."""
    if data.get("backend") is None:
        return
    if data.get("world") is None:
        data["world"] = {"tables": {}}
    if data.get("tools") is None:
        data["tools"] = []
