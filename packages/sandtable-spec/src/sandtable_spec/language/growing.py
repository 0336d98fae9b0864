"""A list that only grows, so that an expression over it need read only what is new."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from sandtable_spec.language.comparing import index_key
from sandtable_spec.language.values import Json

_MOST_RESULTS_KEPT = 256

_Result = TypeVar("_Result")


class GrowingList(list[Json]):
    """A list that is only ever appended to. It remembers what was worked out from it, and brings that up to date.

    A rule over `calls` is evaluated at every call, so reading all of them each time would take quadratic time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._results: dict[Hashable, tuple[int, Any]] = {}

    def fold(self, name: Hashable, start: _Result, add: Callable[[_Result, list[Json]], _Result]) -> _Result:
        """The result that goes by this name, after `add` has taken in the items that it has not seen."""
        result: _Result
        seen, result = self._results.get(name, (0, start))
        if seen < len(self):
            result = add(result, self[seen:])
        if name not in self._results and len(self._results) >= _MOST_RESULTS_KEPT:
            self._results.clear()
        self._results[name] = (len(self), result)
        return result

    def derive(self, name: Hashable, convert: Callable[[list[Json]], list[Json]]) -> "GrowingList":
        """The list that `convert` makes, where it treats each item on its own."""

        def add(derived: GrowingList, items: list[Json]) -> GrowingList:
            derived.extend(convert(items))
            return derived

        return self.fold(name, GrowingList(), add)

    def candidates(self, name: Hashable, read: Callable[[Json], Json], value: Json) -> "GrowingList":
        """The items from which `read` may give this value."""

        def add(groups: dict[Hashable, GrowingList], items: list[Json]) -> dict[Hashable, GrowingList]:
            # All are read before any is added, so that an error leaves the groups as they were.
            keys = [index_key(read(item)) for item in items]
            for key, item in zip(keys, items, strict=True):
                groups.setdefault(key, GrowingList()).append(item)
            return groups

        groups: dict[Hashable, GrowingList] = self.fold(name, {}, add)
        return groups.get(index_key(value), GrowingList())
