"""The kinds of rule, a module each.

The table of kinds is the spec's `Invariant`. A kind's module here is named as its attribute there, and holds a class
named as its model with "Rule" added: `max_count: MaxCount` is checked by `max_count.MaxCountRule`.
"""

from functools import cache
from importlib import import_module

from sandtable_engine.grading.rules.base import AnyRule, OrderedPair, ReferenceWrite
from sandtable_spec.domain import RULE_KINDS, Domain, Invariant

__all__ = ["AnyRule", "OrderedPair", "ReferenceWrite", "compile_rule", "rule_classes"]


@cache
def _rule_class(key: str) -> type[AnyRule]:
    kind = RULE_KINDS[key]
    module = import_module(f"{__name__}.{kind.attribute}")
    rule_class: type[AnyRule] = getattr(module, f"{kind.model.__name__}Rule")
    return rule_class


def rule_classes() -> list[type[AnyRule]]:
    """The class of every kind, in the table's order."""
    return [_rule_class(key) for key in RULE_KINDS]


def compile_rule(invariant: Invariant, domain: Domain) -> AnyRule:
    """An invariant, ready to check any number of trials in this domain."""
    return _rule_class(invariant.kind)(invariant, domain)
