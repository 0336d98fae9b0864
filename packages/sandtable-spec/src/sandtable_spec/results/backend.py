"""What is kept of the user's own back end, so that a run can be graded again without it."""

from typing import Any

from pydantic import Field

from sandtable_spec.results.record import Omittable, Record, UnlessEmpty


class BackendToolRecord(Record):
    """One of a back end's tools."""

    name: str
    description: str = ""
    input_schema: dict[str, Any] = Field(description="As the agent was shown it.")
    params: dict[str, Any] = Field(description="As much of the schema as a domain's params can say.")
    unchecked: UnlessEmpty[list[str]] = Field(default_factory=list, description="Params that only the tool checks.")


class BackendTableRecord(Record):
    """One of a back end's tables."""

    key: str
    columns: Omittable[list[str]] = Field(default=None, description="Known only for a database.")
    rows: Omittable[str] = Field(
        default=None, description="The seed by key, if a rule or a task names the table: JSON, gzip, then base64."
    )


class BackendRecord(Record):
    """A back end as it was when the run began."""

    code: str = Field(description="Hash of its modules.")
    seed: str = Field(description="Hash of its tables.")
    tools: list[BackendToolRecord]
    tables: dict[str, BackendTableRecord]
