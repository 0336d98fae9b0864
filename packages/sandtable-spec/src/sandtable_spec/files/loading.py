"""A YAML or JSON file into a pydantic model."""

from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from sandtable_spec.errors import InputError, Problem
from sandtable_spec.files.document import Document
from sandtable_spec.files.json_reader import read_json, read_json_lines
from sandtable_spec.files.text import AnyPath, format_of, read_text
from sandtable_spec.files.yaml_reader import parse_yaml, read_yaml
from sandtable_spec.limits import MAX_YAML_BYTES

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")


def read_document(path: AnyPath, repeats: list[Problem] | None = None) -> Document:
    """A file's data, read as JSON or JSON Lines if its name says so, and else as YAML.

    See `parse_yaml` for `repeats`.
    """
    if format_of(path) == ".json":
        return _JsonDocument(str(path), read_json(path))
    if format_of(path) == ".jsonl":
        return read_json_lines(path)
    return parse_yaml(read_text(path, limit=MAX_YAML_BYTES), str(path), repeats)


class _JsonDocument(Document):
    """A JSON file's data.

    The JSON parser keeps no lines. JSON is also YAML, so the file is read again as that when one is wanted.
    """

    _as_yaml: Document | None = None

    def line(self, *path: str | int) -> int | None:
        if self._as_yaml is None:
            self._as_yaml = Document(self.file, None)
            with suppress(InputError):
                self._as_yaml = read_yaml(self.file)
        return self._as_yaml.line(*path)


def load_file(path: AnyPath, model: type[M]) -> M:
    """A YAML or JSON file, checked against a model.

    Raises InputError with every problem in the file. A validator's ValueError may give a fix on a second line.
    """
    from pydantic import ValidationError

    from sandtable_spec.files.shape_errors import explain

    problems: list[Problem] = []
    document = read_document(path, problems)
    try:
        loaded = model.model_validate(document.data)
    except ValidationError as error:
        raise InputError(problems + explain(error.errors(), model, document)) from None
    if problems:
        raise InputError(problems)
    return loaded
