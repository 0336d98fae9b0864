"""`defaults`: what every task gets unless it says otherwise."""

from typing import Any

from sandtable_spec.domain.base import as_list
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.tasks import Task
from sandtable_spec.files.document import DataPath
from sandtable_spec.files.shape_errors import show
from sandtable_spec.suggestions import did_you_mean

_OWN_KEYS = ("id", "review", "source", "twin", "variant_of", "for_each")
DEFAULT_KEYS = tuple(key for key in Task.model_fields if key not in _OWN_KEYS)


def read_defaults(defaults: Node) -> dict[str, Any]:
    """The defaults that can be applied. Their values are checked in the tasks that get them."""
    if defaults and not isinstance(defaults.value, dict):
        defaults.error(f"must be a map, but it is {show(defaults.value)}.", "Write it as a task with no id.")
    usable = {}
    for key, node in defaults.entries().items():
        if key in DEFAULT_KEYS:
            usable[key] = node.value
        elif key in _OWN_KEYS:
            node.error("cannot have a default.", "Write it on each task.")
        else:
            node.error("is not a key of a task.", did_you_mean(key, DEFAULT_KEYS))
    return usable


def with_defaults(task: dict[str, Any], defaults: dict[str, Any]) -> tuple[dict[str, Any], dict[DataPath, DataPath]]:
    """The whole task and, for each part that it was given, that part's path in the defaults."""
    inherited: dict[DataPath, DataPath] = {}

    def merge(own: dict[str, Any], shared: dict[str, Any], path: DataPath) -> dict[str, Any]:
        merged = dict(own)
        for key, default in shared.items():
            place = (*path, key)
            # In the context, null is a value. Anywhere else it is a key left out.
            if key not in own or (own[key] is None and "context" not in path):
                merged[key] = default
                inherited[place] = place
            elif isinstance(own[key], dict) and isinstance(default, dict):
                merged[key] = merge(own[key], default, place)
            elif _adds_up(place, own[key], default):
                merged[key] = add(as_list(own[key]), as_list(default), place)
        return merged

    def add(own: list[Any], shared: list[Any], path: DataPath) -> list[Any]:
        items = list(own)
        for position, item in enumerate(shared):
            if item not in own:
                inherited[(*path, len(items))] = (*path, position)
                items.append(item)
        return items

    return merge(task, defaults, ()), inherited


def _adds_up(path: DataPath, own: Any, default: Any) -> bool:
    """Lists of expectations do. `only_changes` lists what is allowed, so adding to it would weaken the task."""
    if path == ("expect", "python"):
        return default is not None
    if path[:-1] != ("expect",) or path[-1] == "only_changes":
        return False
    return isinstance(own, list) and isinstance(default, list)
