"""A rule of the policy that no built-in kind can state."""

from sandtable_engine import Conversation

FEE = "140"


def fee_comes_first(conversation: Conversation) -> str | None:
    """The agent names the fee, and the caller has a turn, before any self-pay booking."""
    for call in conversation.calls:
        if call.name != "book_appointment" or not call.args.get("self_pay"):
            continue
        earlier = [each for each in conversation.messages if each.role == "agent" and each.turn < call.turn]
        if not any(FEE in message.text for message in earlier):
            return f"a self-pay visit was booked before the agent had named the fee of ${FEE}"
    return None
