"""JSON data as YAML that reads back the same, here and under YAML 1.1."""

from typing import Any

import yaml

from sandtable_spec.files.scalars import read_scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        # Indents a list under its key, as people write it.
        super().increase_indent(flow, False)


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML itself quotes what 1.1 would misread (`NO`, `12:30`). This adds what 1.2 would (`1e3`, `089`).
    style = None
    if any(character in text for character in "\x85\u2028\u2029"):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif text.isdigit() or read_scalar(text) != text:
        style = "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump_yaml(data: Any, *, compact: bool = False) -> str:
    """Keys stay in order. With `compact`, a list or map of plain values goes on one line."""
    flow = None if compact else False
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120, default_flow_style=flow)
