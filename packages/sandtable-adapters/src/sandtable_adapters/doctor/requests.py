"""What `doctor` asks a model. Each request is as small as it can be, and has the form that a run's has."""

from typing import Any

from sandtable_engine.models import Request, UserText
from sandtable_engine.players import ToolSpecs

TOOL = "find_parcel"
PARCEL = "4071"
TOWN = "Quillhaven"
"""Made up, so that a model can know it only from the tool's result."""
RESULT = f'{{"parcel_number": "{PARCEL}", "town": "{TOWN}"}}'

_BE_BRIEF = "You work at a parcel desk. Answer in one short sentence."
_COLOURS = ("red", "green", "blue")
_TOKENS_FOR_JSON = 1000  # a model may think before it answers


def greeting(tools: ToolSpecs = ()) -> Request:
    """A request that any model can answer."""
    return Request(_BE_BRIEF, [UserText("Please say hello.")], tools=tools)


def parcel_question() -> Request:
    """A request that can only be answered with a tool call."""
    number = {"type": "string", "description": "The number on the parcel's label."}
    arguments = _object({"parcel_number": number})
    tool = {"name": TOOL, "description": "Find the town that a parcel is in now.", "input_schema": arguments}
    question = UserText(f"Which town is parcel {PARCEL} in now? Look it up with {TOOL}.")
    return Request(_BE_BRIEF, [question], tools=[tool])


def colour_question() -> Request:
    """A request for JSON. Only the schema names the field, so an answer that fits shows that the schema arrived."""
    schema = _object({"chosen_colour": {"type": "string", "enum": list(_COLOURS)}})
    return Request("", [UserText("What colour is grass? Answer in JSON.")], schema=schema, max_tokens=_TOKENS_FOR_JSON)


def check_colour(answer: Any) -> None:
    """Raise ValueError unless the answer fits the schema of `colour_question`."""
    if answer not in [{"chosen_colour": colour} for colour in _COLOURS]:
        raise ValueError("it does not fit the schema.")


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
