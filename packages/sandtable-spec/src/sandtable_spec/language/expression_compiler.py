"""From an expression's text to a function that runs in the sandbox, and to the names that it uses."""

from collections.abc import Iterator, Mapping
from functools import reduce

from jinja2 import TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from sandtable_spec.language.budget import fresh_budget
from sandtable_spec.language.errors import EvaluationError, NotationError
from sandtable_spec.language.expressions import Expression
from sandtable_spec.language.filters import defined
from sandtable_spec.language.sandbox import METHODS, SANDBOX
from sandtable_spec.language.values import Json
from sandtable_spec.limits import MAX_EXPRESSION_CHARACTERS
from sandtable_spec.suggestions import did_you_mean

_SYNTAX_FIX = "Write one Jinja expression without {{ }}, such as: args.amount <= row('orders', args.order_id).paid"
_TEST_NAMES = {"lteq": "le", "gteq": "ge", "notin": "in"}
_FUNCTIONS = {"row": "row(table, key)", "rows": "rows(table)", "hours_between": "hours_between(a, b)"}


class _UseOurComparisons(NodeTransformer):
    """Sends every comparison through the sandbox's tests, so that values compare as they do in a clause."""

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        lefts = [node.expr, *(operand.expr for operand in node.ops)]
        # In `a < b < c`, b stands twice. A comparison inside it would double again at each level.
        if any(isinstance(each, nodes.Compare) or each.find(nodes.Compare) for each in lefts[1:-1]):
            raise NotationError("a comparison stands in the middle of a chain of them.", "Write a < b and b < c.")
        self.generic_visit(node)
        left = node.expr
        tests: list[nodes.Expr] = []
        for operand in node.ops:
            test = nodes.Test(left, _TEST_NAMES.get(operand.op, operand.op), [operand.expr], [], None, None, lineno=1)
            tests.append(nodes.Not(test, lineno=1) if operand.op == "notin" else test)
            left = operand.expr
        return reduce(lambda first, second: nodes.And(first, second, lineno=1), tests)


def compile_in_sandbox(text: str) -> Expression:
    """Compile an expression to run in the sandbox, and note the names, tables and fields that it reads."""
    if len(text) > MAX_EXPRESSION_CHARACTERS:
        raise NotationError(f"the expression is over {MAX_EXPRESSION_CHARACTERS:,} characters.", "Split the rule.")
    try:
        tree = _parse(text)
        _check_vocabulary(tree)
        template = SANDBOX.from_string(_UseOurComparisons().visit(tree))
    except TemplateSyntaxError as error:
        raise NotationError(f"the expression has a syntax error: {error.message}.", _SYNTAX_FIX) from None
    except (RecursionError, SyntaxError, MemoryError, ValueError):
        raise NotationError("the expression is too deep or too odd to compile.", "Split the rule.") from None

    def evaluate(names: Mapping[str, object]) -> Json:
        try:
            with fresh_budget():
                return defined(vars(template.make_module(dict(names)))["result"])
        except EvaluationError:
            raise
        except Exception as error:  # the expression is the user's code, and can fail in any way that Python can
            raise EvaluationError(str(error) or type(error).__name__) from error

    used = {node.name for node in tree.find_all(nodes.Name) if node.ctx == "load"}
    reads = [(owner, name, _table_of(owner, "row")) for owner, name in _reads(tree)]
    tables = [_table_of(call, "row", "rows") for call in tree.find_all(nodes.Call)]
    return Expression(
        evaluate,
        names=frozenset(used - SANDBOX.globals.keys()),
        arguments=frozenset(name for owner, name, _ in reads if _is_name(owner, "args")),
        tables=frozenset(table for table in tables if table),
        fields=frozenset((table, name) for _, name, table in reads if table),
    )


def _parse(text: str) -> nodes.Template:
    parser = Parser(SANDBOX, text, state="variable")
    expression = parser.parse_expression()
    if not parser.stream.eos:
        raise TemplateSyntaxError(f"unexpected {parser.stream.current.value!r}", 1)
    tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)], lineno=1)
    tree.set_environment(SANDBOX)
    return tree


def _check_vocabulary(tree: nodes.Template) -> None:
    methods = sorted({name for names in METHODS.values() for name in names})
    called = [call.node.attr for call in tree.find_all(nodes.Call) if isinstance(call.node, nodes.Getattr)]
    for kind, used, known in (
        ("filter", [node.name for node in tree.find_all(nodes.Filter)], list(SANDBOX.filters)),
        ("test", [node.name for node in tree.find_all(nodes.Test)], list(SANDBOX.tests)),
        ("method", called, methods),
    ):
        for name in used:
            if name not in known:
                raise NotationError(f'expressions have no {kind} named "{name}".', did_you_mean(name, known))
    for call in tree.find_all(nodes.Call):
        if not isinstance(call.node, nodes.Name) or call.dyn_args:
            continue
        wanted = _FUNCTIONS.get(call.node.name)
        if wanted and len(call.args) + len(call.kwargs) != wanted.count(",") + 1:
            raise NotationError("a function is given the wrong number of arguments.", f"Write {wanted}.")
    for node in tree.find_all(nodes.Getattr):
        if node.attr.startswith("__"):
            raise NotationError(f'an expression cannot read "{node.attr}".', "It sees data only: read a field.")


def _is_name(node: nodes.Node, *names: str) -> bool:
    return isinstance(node, nodes.Name) and node.name in names


def _reads(tree: nodes.Template) -> Iterator[tuple[nodes.Node, str]]:
    """Each field that is read by name, after what it is read from."""
    methods = {id(call.node) for call in tree.find_all(nodes.Call)}
    for attribute in tree.find_all(nodes.Getattr):
        if id(attribute) not in methods:
            yield attribute.node, attribute.attr
    for item in tree.find_all(nodes.Getitem):
        if isinstance(item.arg, nodes.Const):
            yield item.node, str(item.arg.value)


def _table_of(node: nodes.Node, *functions: str) -> str | None:
    """The table that a call to one of the functions names."""
    if not isinstance(node, nodes.Call) or not _is_name(node.node, *functions):
        return None
    if node.args and isinstance(node.args[0], nodes.Const):
        return str(node.args[0].value)
    return None
