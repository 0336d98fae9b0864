"""Whose fault a trial's outcome is, and the caller's lines that were kept from the agent."""

from typing import Literal

from pydantic import Field

from sandtable_spec.results.record import Count, Record

Owner = Literal["agent", "simulated-user", "task-spec", "harness"]
SlipKind = Literal["invented", "business", "out-of-role", "repeated", "evasive", "hung-up", "unasked", "pretended"]


class Attribution(Record):
    """Who is likely to blame for a trial that did not pass. It changes no verdict."""

    owner: Owner
    evidence: str = ""


class PutBack(Record):
    """A line of a model caller's that failed a check, and was put back to the model."""

    turn: Count = Field(description="The caller's turn that it would have been, from 1.")
    text: str = Field(description="Empty if the caller only hung up. For `unasked`, the tool call.")
    kind: SlipKind
    why: str


class PutBackCount(Record):
    """How many of the caller's lines were put back."""

    lines: Count = 0
    trials: Count = 0
    passed: Count = Field(default=0, description="How many of those trials passed.")
