"""Data as Python's `str()` prints it, which is how several frameworks hand a tool's result to the model."""

import ast
import warnings
from datetime import date, datetime
from typing import Any

from sandtable_spec.language import as_number

_LONGEST = 2**20


def from_python(text: str) -> Any:
    """The data that the text spells, or else the text. It is only parsed, and nothing in it is run."""
    stripped = text.strip()
    is_data = stripped.endswith(("}", "]", ")")) or stripped in ("None", "True", "False")
    if not is_data or len(text) > _LONGEST:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes
            return _data_in(ast.parse(stripped, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return text


def _data_in(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Dict):
        return {str(_data_in(key)): _data_in(value) for key, value in zip(node.keys, node.values, strict=True)}
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return [_data_in(item) for item in node.elts]
    if isinstance(node, ast.Call):
        return _object_in(node)
    if node is None:
        raise ValueError("not data")
    value = ast.literal_eval(node)
    if value is not None and not isinstance(value, str | int | float):
        raise ValueError("not data")
    return value


def _object_in(call: ast.Call) -> Any:
    """`Decimal('60.00')`, `datetime.date(2027, 3, 8)`, or a dataclass such as `Hire(id='H-7')`."""
    name = ast.unparse(call.func).rpartition(".")[2]
    values = [_data_in(argument) for argument in call.args]
    if name == "Decimal" and len(values) == 1:
        return as_number(values[0])
    if name == "UUID" and len(values) == 1:
        return values[0]
    if name == "date":
        return date(*values).isoformat()
    if name == "datetime":
        return datetime(*values).isoformat()
    if values or not call.keywords:
        raise ValueError("not data")
    return {str(keyword.arg): _data_in(keyword.value) for keyword in call.keywords}
