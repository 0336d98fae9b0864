"""The expressions of `assert` rules. Jinja is imported only for a domain that has one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from sandtable_spec.language.values import Json


@dataclass(frozen=True)
class Expression:
    """A compiled expression.

    Call it with the names that it may use. It gives its value, or raises EvaluationError.
    """

    evaluate: Callable[[Mapping[str, object]], Json]
    names: frozenset[str]
    """Those that it needs to be given."""
    arguments: frozenset[str]
    """What it reads from `args` by name."""
    tables: frozenset[str]
    """Those that it names to `row` and `rows`."""
    fields: frozenset[tuple[str, str]]
    """(table, field) for what it reads straight from a `row`."""

    def __call__(self, names: Mapping[str, object]) -> Json:
        return self.evaluate(names)


@lru_cache(maxsize=1024)
def compile_expression(text: str) -> Expression:
    """Compile a Jinja expression. Raises NotationError if it is badly written."""
    from sandtable_spec.language.expression_compiler import compile_in_sandbox

    return compile_in_sandbox(text)
