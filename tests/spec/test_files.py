import gzip
import json
import os
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, RootModel

from sandtable_spec import InputError, SandtableError
from sandtable_spec.files import atomic_write, dump_yaml, load_file, parse_yaml, read_json, read_text, write_text

TEXTS = ["01234", "NO", "on", "12:30", "2027-01-05", "089", "1_000", ".inf", "00.5", "1e999"]


def test_scalars_follow_yaml_1_2_and_keep_their_spelling():
    assert parse_yaml(f"[{', '.join(TEXTS)}]").data == TEXTS
    data = parse_yaml("[0, -5, 0.5, 40.0, 1e3, 0x1F, TRUE, ~, '7', !!str 7, {200: a, true: b}]").data
    assert json.dumps(data) == '[0, -5, 0.5, 40, 1000, 31, true, null, "7", "7", {"200": "a", "true": "b"}]'


def test_spellings_survive_writing_under_both_yaml_versions():
    data = {text: text for text in [*TEXTS, "1e3", "0o7", "<<", "null", ""]}
    assert parse_yaml(dump_yaml(data)).data == yaml.safe_load(dump_yaml(data)) == data


@pytest.mark.slow
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    ),
    st.booleans(),
)
def test_what_is_written_reads_back(data, compact):
    assert parse_yaml(dump_yaml(data, compact=compact)).data == data


@given(st.lists(st.sampled_from([*"[]{},:?-|'\"#\t\n a\0", ": ", "&a ", "*a", "<<: ", "! ", "---\n"])).map("".join))
def test_any_text_is_data_or_an_error_with_a_line(text):
    try:
        json.dumps(parse_yaml(text).data)
    except InputError as error:
        assert all(1 <= problem.line <= text.count("\n") + 1 for problem in error.problems)


def test_a_repeated_key_gives_both_lines():
    with pytest.raises(InputError, match=r'"invariants" is repeated: it is on line 1 and again on line 3'):
        parse_yaml("invariants: []\nname: x\ninvariants: []")


def test_a_merged_key_may_be_overridden_and_keeps_its_line():
    document = parse_yaml("a: &a\n  x: 1\n  y: 1\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]")
    assert document.data["c"] == {"x": 3, "y": 1, "z": 2}
    assert [document.line("c", key) for key in ("x", "y", "z", "absent")] == [6, 3, 4, 5]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1", 2, "not tabs"),
        ("a: 1\nb: c: d", 2, "quote text"),
        ("a: 1\n---\nb: 2", 3, "second YAML document"),
        ("a: &a [*a]", 1, "refers to nothing"),
        ("a: !!python/name:os.getcwd", 1, "not supported"),
        ("a: 1\nb: \x07", 2, "control character"),
        ("a: {{ name }}", 1, "Quote"),
        ("a: 1\nb:\xa02\nc: 3", 3, "no-break space"),
        ("```yaml\na: 1\n```", 1, "code fence"),
        ("<<: 5", 1, "takes a map"),
    ],
)
def test_bad_yaml_names_its_line_and_cause(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse_yaml(text)
    assert caught.value.problems[0].line == line


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b'{\n"a": 1,\n"b" 2}', "a.json:3: this is not valid JSON"),
        ("a.json", b'{"a": 1, "a": 2}', "repeated"),
        ("a.json", b'["\\ud83d\\ude00 \\\\ud83d",\n"\\ud83d"]', "a.json:2: .ud83d is half of a character"),
        ("a.json", b"[NaN]", "not a finite number"),
        ("a.json", b'\n"caf\xe9"', "a.json:2: this file is not UTF-8"),
        ("a.json", "[]".encode("utf-16"), "not UTF-8"),
        ("a.json.gz", b"[1, 2]", "not a whole gzip file"),
        ("a.json.gz", gzip.compress(b"[1, 2]", mtime=0)[:-6], "not a whole gzip file"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_json(tmp_path / name)


class Price(BaseModel):
    model_config = ConfigDict(extra="forbid")
    input: float
    output: float


@pytest.mark.parametrize("name", ["prices.yaml", "prices.json"])
def test_any_model_gets_lines_and_suggestions(tmp_path, name):
    (tmp_path / name).write_text('{"small": {\n"input": "cheap",\n"outptu": 2}}')
    with pytest.raises(InputError) as caught:
        load_file(tmp_path / name, RootModel[dict[str, Price]])
    assert [(each.line, each.message) for each in caught.value.problems] == [
        (2, 'small.input must be a number, but it is "cheap".'),
        (3, 'small has the unknown key "outptu".'),
    ]
    assert caught.value.problems[1].fix == 'Did you mean "output"?'


@pytest.mark.parametrize("failing", ["fsync", "replace"])
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch, failing):
    def fail(*_):
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "a", "old")
    monkeypatch.setattr(os, failing, fail)
    with pytest.raises(SandtableError, match="No space left"):
        write_text(tmp_path / "a", "new")
    assert [(each.name, read_text(each)) for each in tmp_path.iterdir()] == [("a", "old")]


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_writing_keeps_a_link_and_the_permissions(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "link").symlink_to("a")
    write_text(tmp_path / "link", "new \ud800")
    assert (read_text(tmp_path / "a"), (tmp_path / "a").stat().st_mode & 0o777) == ("new \\ud800", 0o600)


HOSTILE = r"""
import gzip, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from sandtable_spec import SandtableError
from sandtable_spec.files import parse_yaml, read_json
from sandtable_spec.language import compile_expression, compile_pattern

def json_file(name, content):
    pathlib.Path(name).write_bytes(content)
    return read_json(name)

def anchors(count, body):
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{body.format(n)}]\n" for n in range(count))

def evaluate(text):
    return compile_expression(text)({})

for case in sys.argv[1:]:
    try:
        eval(case)
        print("accepted")
    except SandtableError as error:
        print(repr(str(error)))
"""
REFUSALS = {
    "parse_yaml(anchors(30, '*a{0}, ' * 9))": "aliases expand",
    "parse_yaml(anchors(10_000, '*a{0}'))": "nested deeper",
    "parse_yaml('[' * 10_000 + ']' * 10_000)": "nested deeper",
    "parse_yaml('- ' * 100_000 + 'x')": "nested deeper",
    "json_file('a.json', b'[' * 10_000 + b']' * 10_000)": "nested deeper",
    "json_file('a.json', b'[' * 101 + b']' * 101)": "nested deeper",
    "json_file('a.json.gz', gzip.compress(b' ' * 2**20) * 4096)": "more than the limit",
    "compile_pattern('^(a|aa)+$').search('a' * 5000 + '!')": "ran out of time",
    "compile_pattern('((a{1000}){1000}){1000}')": "repeats or nests too much",
    "compile_pattern('(' * 40 + 'a' + ')+' * 40)": "repeats or nests too much",
    "compile_pattern('(?R)')": "no such kind of group",
    "evaluate('9 ** (9 ** 99)')": "bits",
    "evaluate('[1] * 10 ** 10')": "two numbers",
    "evaluate('\"%9999999999d\" % 1')": "two numbers",
    "evaluate('range(10 ** 30)')": "range gives at most",
    "evaluate('1 | round(-(10 ** 10))')": "places",
    'evaluate(\'"aa"\' + \'.replace("a", "a" ~ (10 ** 99) | replace(0, "a"))\' * 9)': "produced over",
    "evaluate('range(999) | join(range(999) | join(range(999) | join))')": "produced over",
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_bombs_and_runaways_are_refused_under_a_memory_cap(tmp_path):
    done = subprocess.run([sys.executable, "-c", HOSTILE, *REFUSALS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (case, cause), said in zip(REFUSALS.items(), done.stdout.splitlines(), strict=True):
        assert cause in said, case
