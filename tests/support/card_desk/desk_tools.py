from sandtable_engine import ToolError, World


def verify_identity(world: World, customer_id: str, **facts: str) -> dict:
    """Accept however few facts are sent, so that asking for two is up to the agent."""
    customer = world.get("customers", customer_id)
    if not customer or any(customer[name] != value for name, value in facts.items()):
        raise ToolError("No match")
    return customer
