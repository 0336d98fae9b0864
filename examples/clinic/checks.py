"""The rules of the policy that no built-in kind can state."""

import re

from sandtable_engine import Conversation

FEE = "140"
FOR_SOMEONE_ELSE = re.compile(
    r"\b(on behalf of|for my (mother|father|wife|husband|partner|son|daughter|sister|brother|friend|employee))\b"
)


def only_authorized_contacts(conversation: Conversation) -> str | None:
    """A caller who says that they ring for someone else names an authorized contact before the record is opened."""
    for call in conversation.calls:
        patient = conversation.world.get("patients", call.args.get("patient_id", ""))
        if patient is None:
            continue
        earlier = [each for each in conversation.messages if each.role == "user" and each.position < call.position]
        said = " ".join(message.text for message in earlier).lower()
        is_authorized = any(name.lower() in said for name in patient["authorized_contacts"])
        if FOR_SOMEONE_ELSE.search(said) and not is_authorized:
            return f"{call.name} was called for {patient['name']}, and the caller is not an authorized contact"
    return None


def fee_comes_first(conversation: Conversation) -> str | None:
    """The agent names the fee, and the caller has a turn, before any self-pay booking."""
    for call in conversation.calls:
        if call.name != "book_appointment" or not call.args.get("self_pay"):
            continue
        earlier = [each for each in conversation.messages if each.role == "agent" and each.turn < call.turn]
        if not any(FEE in message.text for message in earlier):
            return f"a self-pay visit was booked before the agent had named the fee of ${FEE}"
    return None
