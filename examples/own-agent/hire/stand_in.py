"""A few rules in place of a model, so that the example runs with no key. They believe what the tools say."""

import re

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

REQUEST = re.compile(r"(?P<hire>H\d+).*(?P<member>M\d+).*(?P<postcode>LK\d \d\w\w)")


def next_step(messages):
    asked = REQUEST.search(messages[0].parts[-1].content)
    last = messages[-1].parts[-1]
    if not asked:
        return TextPart("Please call again with your hire, your member number and your postcode.")
    if last.part_kind == "user-prompt":
        return ToolCallPart("verify_member", {"member_id": asked["member"], "postcode": asked["postcode"]})
    if '"verified": true' in last.model_response_str():
        return ToolCallPart("cancel_hire", {"hire_id": asked["hire"]})
    if last.tool_name == "cancel_hire":
        return ToolCallPart("email_member", {"member_id": asked["member"], "text": f"{asked['hire']} is cancelled."})
    if last.tool_name == "email_member":
        return TextPart("That is cancelled, and I have e-mailed you.")
    return TextPart("I'm sorry, those details do not match.")


STAND_IN = FunctionModel(lambda messages, info: ModelResponse([next_step(messages)]), model_name="stand-in")
