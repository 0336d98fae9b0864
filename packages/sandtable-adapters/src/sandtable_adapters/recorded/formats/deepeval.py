"""The turns of a DeepEval conversational test case, which list their calls beside the reply."""

from sandtable_adapters.recorded.content import read_content, role_of
from sandtable_adapters.recorded.conversation import Item
from sandtable_adapters.recorded.fields import Fields, first, named_call, objects_in

FIELDS = {"role", "content", "tools_called", "toolsCalled", "retrieval_context"}


def recognises(message: Fields) -> bool:
    return bool(first(message, "tools_called", "toolsCalled"))


def read(turn: Fields) -> list[Item]:
    items: list[Item] = []
    for called in objects_in(turn, "tools_called", "toolsCalled"):
        arguments = first(called, "input_parameters", "inputParameters", "arguments", "args", "input")
        call = named_call("", called.get("name"), arguments, same_reply=False)
        if called.get("output") is not None:
            call.answer = called["output"]
        items.append(call)
    return items + read_content(role_of(turn), turn.get("content"))
