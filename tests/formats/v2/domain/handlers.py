from sandtable_engine import ToolError


def lend(world, id, days):
    if world.get("tools", id)["status"] != "free":
        raise ToolError("That tool is out.")
    world.update("tools", id, {"status": "out"})
    return world.create("loans", {"tool": id, "days": days})
