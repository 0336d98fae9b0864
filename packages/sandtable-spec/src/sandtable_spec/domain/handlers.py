"""Checks that a tool's handler or a `python` check exists, by reading its file. Nothing in the file is run."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from sandtable_spec.domain.nodes import Node
from sandtable_spec.errors import InputError
from sandtable_spec.files.text import read_text, refusal
from sandtable_spec.limits import MAX_HANDLER_BYTES
from sandtable_spec.suggestions import did_you_mean

ALL_ARGUMENTS = ("args", "arguments", "params")
"""A handler written as `def refund(world, args)` gets them as one dict."""


class HandlerFiles:
    """The Python files that a domain's handlers and checks are in. Each is parsed once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._defined: dict[Path, dict[str, ast.AST] | None] = {}
        self._words: set[str] = set()

    def mention(self, word: str) -> bool:
        """Whether any file that has been checked has this word in it."""
        return word in self._words

    def check(self, handler: Node, params: Node) -> None:
        """Check that a handler names a function which can be called with the tool's params."""
        function = self._find(handler, example="tools.py:refund_order")
        if function is None or not params.is_readable(dict):
            return
        names = list(params.entries())
        if not _can_take(function.args, names):
            fix = f"Write def {function.name}({', '.join(['world', *names])})."
            handler.warn(f'names "{function.name}", which cannot be called with the tool\'s params.', fix)

    def check_python_check(self, check: Node) -> None:
        """Check that a `python` rule or expectation names a function which can be called with a conversation."""
        function = self._find(check, example="checks.py:own_cards")
        if function and not _can_take(function.args, []):
            fix = f"Write def {function.name}(conversation)."
            check.error(f'names "{function.name}", which must take one argument.', fix)

    def _find(self, name: Node, example: str) -> ast.FunctionDef | None:
        """Check that a function exists. Give its definition, if that shows how it is called."""
        if name.text is None:
            return None
        file, _, function = name.text.rpartition(":")
        path = self._folder / file
        if not file.endswith(".py") or not function.isidentifier():
            name.error(f'cannot be "{name.text}".', f"Name a file and a function in it: {example}.")
        elif Path(file).is_absolute() or ".." in Path(file).parts:
            name.error(f'names "{file}", which is outside the domain\'s folder.', "Move the file into the folder.")
        elif not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, this is False for a name that is too long
            fix = did_you_mean(file, sorted(other.name for other in self._folder.glob("*.py")))
            name.error(f'names the file "{file}", which does not exist.', fix or f"Create {path}.")
        else:
            return self._find_in_file(name, file, function)
        return None

    def _find_in_file(self, name: Node, file: str, function: str) -> ast.FunctionDef | None:
        defined = self._definitions(self._folder / file, name)
        if defined is None:
            return None
        found = defined.get(function)
        if found is None and "*" not in defined:
            functions = [each for each, node in defined.items() if isinstance(node, ast.FunctionDef)]
            fix = did_you_mean(function, functions) or "Define it at the top level of that file."
            name.error(f'names the function "{function}", but {file} defines none of that name.', fix)
        elif isinstance(found, ast.AsyncFunctionDef):
            name.error(f'names "{function}", which is async.', "Make it a plain function.")
        elif isinstance(found, ast.FunctionDef) and not found.decorator_list:
            return found
        return None

    def _definitions(self, path: Path, handler: Node) -> dict[str, ast.AST] | None:
        if path not in self._defined:
            self._defined[path] = None
            try:
                source = read_text(path, limit=MAX_HANDLER_BYTES)
                self._words.update(re.findall(r"\w+", source))
                self._defined[path] = dict(_bindings(_parse(source, path)))
            except InputError as error:
                handler.findings.errors += error.problems
        return self._defined[path]


def _can_take(signature: ast.arguments, params: list[str]) -> bool:
    """Whether a function can be given the world, and then the params by name or as one dict."""
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    if not positional and not signature.vararg:
        return False
    if len(positional) == 2 and positional[1] in ALL_ARGUMENTS and positional[1] not in params:
        return True
    keywords = {each.arg: default for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)}
    required = positional[1 : len(positional) - len(signature.defaults)]
    required += [name for name, default in keywords.items() if default is None]
    if not set(required) <= set(params):
        return False
    accepted = {*positional[1:], *keywords}
    return signature.kwarg is not None or set(params) <= accepted


def _parse(source: str, path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        message = f"this is not valid Python: {getattr(error, 'msg', error)}."
        raise refusal(path, getattr(error, "lineno", None), message, "Correct the syntax.") from None


def _bindings(module: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    """The names that a module's top level binds, also under an `if` or a `try`."""
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.alias):
            yield node.asname or node.name, node
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        else:
            pending += reversed(list(ast.iter_child_nodes(node)))
