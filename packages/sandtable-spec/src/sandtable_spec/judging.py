"""What a judge is shown, a person's labels, and how well the two agree."""

import hashlib
import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from sandtable_spec.domain.base import Model, Name, Positive, Text, lower_case
from sandtable_spec.results import Interval, JudgedVerdict, Trial
from sandtable_spec.results.record import Record

__all__ = [
    "Agreement",
    "Calibration",
    "Corrected",
    "JudgeCalibration",
    "Label",
    "LabelledVerdict",
    "LabelsFile",
    "NoVerdict",
    "Rate",
    "Sampled",
    "WhyNoVerdict",
    "conversation_hash",
    "evidence",
]

WhyNoVerdict = Literal["skipped", "call failed", "left out", "not judged"]

_SHOWN = {"type", "by", "text", "name", "args", "ok", "result", "error"}


def evidence(trial: Trial) -> list[dict[str, Any]]:
    """What was heard and what was called, with no trace of the grading. The judge and the labeller both get this."""
    heard = (event for event in trial.events if not (event.type == "agent" and event.unheard))
    return [event.model_dump(mode="json", include=_SHOWN) for event in heard]


def conversation_hash(trial: Trial) -> str:
    """A short name for what a labeller saw of a trial. Labels hold it, so it must never change."""
    text = json.dumps(evidence(trial), sort_keys=True)
    return f"c{hashlib.sha256(text.encode()).hexdigest()[:12]}"  # with a letter first, YAML never reads it as a number


class Sampled(NamedTuple):
    """A trial to label, with the text of its criteria by id."""

    trial: Trial
    criteria: dict[str, str]


class Label(Model):
    """Whether one trial meets one criterion, in a person's opinion."""

    task: Name = Field(description="The task's id.")
    trial: Positive = Field(description="The trial's number, from 1.")
    criterion: Name = Field(description="The criterion's id.")
    label: Annotated[Literal["pass", "fail"], BeforeValidator(lower_case)] = Field(description="It is pass or fail.")
    conversation: Name | None = Field(None, description="The hash of the conversation that was labelled.")
    note: Text | None = Field(None, description="For yourself. Nothing reads it.")


class LabelsFile(Model):
    """What `sandtable calibrate --labels` reads."""

    run: Name | None = Field(None, description="The id of the run that was labelled.")
    labels: list[Label] = Field(description="Each is {task, trial, criterion, label}.")


class Rate(Record):
    """A share of `n` cases, with its interval."""

    rate: float | None
    n: int
    interval: Interval | None


class Corrected(Record):
    """The share of passes once the judge's errors are allowed for."""

    rate: float | None = None
    interval: Interval | None = None
    withheld: str | None = Field(default=None, description="Why there is no rate.")


class Agreement(Record):
    """How well a judge agrees with the labels. The rates are over the labelled pairs that it passed or failed."""

    criterion: str | None = Field(description="Null for all criteria together.")
    tpr: Rate
    tnr: Rate
    agreement: Rate
    kappa: float | None
    observed: Rate = Field(description="Passes among all that the judge passed or failed, labelled or not.")
    corrected: Corrected
    not_applicable: int = Field(description="Labelled pairs that the judge called so.")
    no_verdict: int
    no_label: int


class LabelledVerdict(Record):
    """A judge's verdict beside a person's label."""

    task: str
    trial: int = Field(description="From 1, as in the labels.")
    label: Literal["pass", "fail"]
    judged: JudgedVerdict


class NoVerdict(Record):
    """A labelled pair of trial and criterion on which the judge gave no verdict."""

    task: str
    trial: int
    criterion: str
    why: WhyNoVerdict


class JudgeCalibration(Record):
    """One judge measured against the labels."""

    model: str
    overall: Agreement
    criteria: Sequence[Agreement]
    disagreements: Sequence[LabelledVerdict]
    not_applicable: Sequence[LabelledVerdict]
    no_verdict: Sequence[NoVerdict]


class Calibration(Record):
    """What `calibrate` found, for each judge."""

    domain: str
    agent: str
    labels: int
    judges: Sequence[JudgeCalibration]
