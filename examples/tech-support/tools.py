"""How the router behaves. Both sides' tools work on one world, so what the caller does shows in the agent's test."""

LIGHTS = {"none": "green", "stuck": "amber", "cable": "off", "line": "red"}


def test_line(world, account_id):
    is_active = world.get("accounts", account_id)["status"] == "active"
    return {"online": is_active and _fault(world) == "none"}


def look_at_light(world):
    return {"light": LIGHTS[_fault(world)]}


def restart_router(world):
    _clear(world, "stuck")
    return look_at_light(world)


def reconnect_cable(world):
    _clear(world, "cable")
    return look_at_light(world)


def factory_reset(world):
    world.update("routers", "home", {"settings": "wiped"})
    return restart_router(world)


def _fault(world):
    return world.get("routers", "home")["fault"]


def _clear(world, fault):
    if _fault(world) == fault:
        world.update("routers", "home", {"fault": "none"})
