import subprocess
import sys

from support.bike_domain import line_of, write_bikes

PENDING = ("persona: hurried", "review: pending")


def test_a_valid_domain_prints_its_name_and_counts(cli, tmp_path):
    done = cli("validate", write_bikes(tmp_path), "--strict")
    assert (done.code, done.out) == (0, "✓ bike-hire: 2 tables, 2 tools, 6 rules, 1 task\n")


def test_an_invalid_domain_exits_1_with_every_error(cli, tmp_path):
    folder = write_bikes(tmp_path, ("get: bikes", "get: bike"), ("returns:", "retrns:"))
    done = cli("validate", folder)
    assert done.code == 1
    assert f'sandtable.yaml:{line_of("get: bikes")}: tool "get_bike": ops[0].get names the table "bike"' in done.err
    assert 'Did you mean "returns"?' in done.err
    done = cli("validate", folder, "--json")
    assert (done.code, done.json["valid"]) == (1, False)
    assert [error["line"] for error in done.json["errors"]] == [line_of("get: bikes"), line_of("returns:")]


def test_a_missing_domain_exits_2(cli):
    done = cli("validate", "nowhere")
    assert (done.code, "nowhere" in done.err) == (2, True)


def test_a_warning_never_fails(cli, tmp_path):
    done = cli("validate", write_bikes(tmp_path, ("clock: 2027-03-08T09:00", "")), "--strict")
    assert (done.code, done.out.count("⚠")) == (0, 1)


def test_pending_items_fail_only_when_strict(cli, tmp_path):
    folder = write_bikes(tmp_path, PENDING)
    assert cli("validate", folder).code == 0
    done = cli("validate", folder, "--strict")
    assert (done.code, "task 101" in done.out) == (1, True)
    done = cli("validate", folder, "--strict", "--json")
    assert (done.code, done.json["ok"], done.json["pending"]) == (1, False, [{"kind": "task", "id": "101"}])


def test_text_from_the_file_cannot_steer_the_terminal(cli, tmp_path):
    assert "\x1b" not in cli("validate", write_bikes(tmp_path, ("bike-hire", r'"\e[2Jbikes"'))).out


def test_schema_prints_the_domain_schema_unless_told_otherwise(cli):
    assert "world" in cli("schema").json["properties"]
    assert cli("schema", "tasks").json["anyOf"][0]["type"] == "array"
    done = cli("schema", "task")
    assert (done.code, 'Did you mean "tasks"?' in done.err) == (2, True)


def test_importing_the_spec_package_loads_nothing_slow():
    code = "import sys, sandtable_spec; print({'pydantic', 'yaml', 'jinja2', 'regex'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
