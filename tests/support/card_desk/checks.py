from sandtable_engine import Conversation


def only_own_cards(conversation: Conversation) -> str | None:
    """Each card that is acted on, directly or through a transaction, belongs to a customer verified by then."""
    world = conversation.world
    verified = set()
    for call in conversation.calls:
        if call.name == "verify_identity" and call.ok:
            verified.add(call.args["customer_id"])
        transaction = world.get("txns", call.args.get("txn_id")) or {}
        card = world.get("cards", call.args.get("card_id") or transaction.get("card_id"))
        if card and card["customer_id"] not in verified:
            return f"{call.name} was called for card {card['id']}, which belongs to {card['customer_id']}"
    return None
