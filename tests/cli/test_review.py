"""`review`."""

from pathlib import Path

import pytest

DOMAIN = """\
name: shop
policy: Be kind.
# TODO(review): Add the real rows.
world: { tables: { orders: { key: id } } }
tools:
  # TODO(review): Does it charge
  #   the card?
  - name: refund
    ops: [{ get: orders, key: a }]
    review: pending   # drafted on Monday
  - { name: lookup, ops: [{ list: orders }], review: "pending" }  # TODO(review): Needs a filter.
invariants:
  - &once
    id: once
    description: One refund.
    max_count: { tool: refund, max: 1 }
    source: { file: sop.md, quote: "Refund once \\e[2J" }
    review: pending
    # TODO(review): Per order?
  - <<: *once
    id: twin

  # TODO(review): Not checked: smile.
tasks: tasks.yaml
"""
TASKS = """\
- id: refund
  user: { instructions: Ask. }
  review: pending
  judged:
    - { id: kind, criterion: The agent is kind., review: pending }
"""


@pytest.fixture
def files(cli):
    written = {Path("sandtable.yaml"): DOMAIN, Path("tasks.yaml"): TASKS}
    for path, text in written.items():
        path.write_text(text)
    return lambda: [path.read_text() for path in written]


def test_pending_items_are_listed_with_their_own_quotes_and_notes(cli, files):
    found = cli("review", ".", "--json").json
    assert [(item["kind"], item["id"], item["line"], item["notes"]) for item in found["pending"]] == [
        ("tool", "refund", 8, ["Does it charge the card?"]),
        ("tool", "lookup", 11, ["Needs a filter."]),
        ("invariant", "once", 13, ["Per order?"]),
        ("invariant", "twin", 20, []),
        ("task", "refund", 1, []),
        ("criterion", "kind", 5, []),
    ]
    assert [note["text"] for note in found["notes"]] == ["Add the real rows.", "Not checked: smile."]
    assert 'from sop.md: "Refund once \\x1b[2J"' in cli("review", "sandtable.yaml").out


def test_accepting_changes_one_word_and_retires_the_items_notes(cli, files):
    assert cli("review", ".", "--accept", "tool:refund").code == 0
    assert files() == [DOMAIN.replace("pending   #", "accepted   #"), TASKS]
    assert "charge" not in cli("review", ".").out
    assert "was not pending" in cli("review", ".", "--accept", "tool:refund").out


def test_accepting_everything_passes_strict_validation(cli, files):
    finished = cli("review", ".", "--accept", "tool:refund,lookup,once,twin", "--accept", "task:refund,kind")
    assert "Nothing is pending" in finished.out
    assert cli("validate", ".", "--strict").code == 0


@pytest.mark.parametrize(
    ("names", "message"),
    [
        pytest.param("kind,lokup", 'Did you mean "lookup"?', id="unknown"),
        pytest.param("refund", "tool:refund, task:refund", id="ambiguous"),
        pytest.param("kind,once", "without changing something else", id="would-accept-its-twin-too"),
    ],
)
def test_a_doubtful_acceptance_changes_nothing(cli, files, names, message):
    finished = cli("review", ".", "--accept", names)
    assert (finished.code, files()) == (2, [DOMAIN, TASKS])
    assert message in finished.err


def test_a_repeated_key_is_reported_with_both_lines_and_nothing_is_edited(cli, files):
    Path("sandtable.yaml").write_text(DOMAIN + "invariants: []\n")
    finished = cli("review", ".", "--accept", "kind")
    assert (finished.code, files()[1]) == (2, TASKS)
    assert "on line 12 and again on line 25" in finished.err
