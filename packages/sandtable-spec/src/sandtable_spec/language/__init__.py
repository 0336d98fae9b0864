"""The small languages inside a domain, each compiled once into plain functions. Nothing here touches a file."""

from sandtable_spec.language.clauses import (
    BARE_COMPARISONS,
    Clause,
    Decision,
    Matcher,
    Undecided,
    compile_clause,
    compile_precondition,
)
from sandtable_spec.language.clock import format_clock, mentions_clock, parse_clock, resolve_text, resolve_values
from sandtable_spec.language.comparing import as_amount, comparable, index_key, same_value
from sandtable_spec.language.constraints import CONSTRAINT_TYPES, FORMATS, Constraints, unmet_constraint
from sandtable_spec.language.errors import EvaluationError, NotationError
from sandtable_spec.language.expressions import Expression, compile_expression
from sandtable_spec.language.growing import GrowingList
from sandtable_spec.language.pattern_examples import example_of
from sandtable_spec.language.patterns import Pattern, compile_pattern
from sandtable_spec.language.references import Template, compile_template
from sandtable_spec.language.values import (
    MISSING,
    Json,
    as_number,
    as_text,
    equal,
    equality_key,
    is_number,
    normalise,
    read_field,
)

__all__ = [
    "BARE_COMPARISONS",
    "CONSTRAINT_TYPES",
    "FORMATS",
    "MISSING",
    "Clause",
    "Constraints",
    "Decision",
    "EvaluationError",
    "Expression",
    "GrowingList",
    "Json",
    "Matcher",
    "NotationError",
    "Pattern",
    "Template",
    "Undecided",
    "as_amount",
    "as_number",
    "as_text",
    "comparable",
    "compile_clause",
    "compile_expression",
    "compile_pattern",
    "compile_precondition",
    "compile_template",
    "equal",
    "equality_key",
    "example_of",
    "format_clock",
    "index_key",
    "is_number",
    "mentions_clock",
    "normalise",
    "parse_clock",
    "read_field",
    "resolve_text",
    "resolve_values",
    "same_value",
    "unmet_constraint",
]
