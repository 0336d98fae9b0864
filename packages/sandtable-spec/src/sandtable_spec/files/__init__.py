"""Reading users' files with errors that say where, and writing files without ever leaving half of one."""

from sandtable_spec.files.document import Document
from sandtable_spec.files.json_reader import read_json, read_json_records
from sandtable_spec.files.json_stream import stream_json
from sandtable_spec.files.loading import load_file, read_document
from sandtable_spec.files.prose import read_prose_text
from sandtable_spec.files.text import atomic_write, read_text, write_text
from sandtable_spec.files.written_dates import ANY_DATE, CLEAR_DATE, possible_dates
from sandtable_spec.files.yaml_reader import parse_yaml, read_yaml
from sandtable_spec.files.yaml_writer import (
    NOTE_MARK,
    Folded,
    Noted,
    comment,
    dump_yaml,
    flow,
    list_lines,
    map_lines,
    note_lines,
)
from sandtable_spec.suggestions import did_you_mean

__all__ = [
    "ANY_DATE",
    "CLEAR_DATE",
    "NOTE_MARK",
    "Document",
    "Folded",
    "Noted",
    "atomic_write",
    "comment",
    "did_you_mean",
    "dump_yaml",
    "flow",
    "list_lines",
    "load_file",
    "map_lines",
    "note_lines",
    "parse_yaml",
    "possible_dates",
    "read_document",
    "read_json",
    "read_json_records",
    "read_prose_text",
    "read_text",
    "read_yaml",
    "stream_json",
    "write_text",
]
