"""The advice under an error must be safe to follow."""

import pytest
from pydantic import BaseModel, ConfigDict

from sandtable_spec import InputError
from sandtable_spec.files import load_file
from sandtable_spec.suggestions import nearest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("reply_excludes", "reply_includes"),
        ("replyExcludes", "reply_includes"),
        ("reply_not_includes", "reply_includes"),
        ("never_called", "called"),
        ("notcalled", "called"),
        ("no_changes", "only_changes"),
        ("unlock_card", "lock_card"),
        ("deactivate", "activate"),
        ("min_count", "max_count"),
        ("$gte", "$lte"),
        ("$nin", "$in"),
        ("say_after_call", "say_before_call"),
        ("decreasing", "increasing"),
    ],
)
def test_an_opposite_is_never_suggested(one, other):
    assert nearest(one, [other]) is None
    assert nearest(other, [one]) is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("reply_include", "reply_includes"),
        ("reply_exclude", "reply_excludes"),
        ("reply_not_includes", "reply_excludes"),
        ("never_called", "not_called"),
        ("notcalled", "not_called"),
        ("nt_called", "not_called"),
        ("caled", "called"),
        ("nevr_sai", "never_say"),
        ("order_no", "order_id"),
        ("unlock_crd", "unlock_card"),
    ],
)
def test_a_slip_still_finds_its_word(typed, meant):
    known = "reply_includes reply_excludes called not_called never_say order_id lock_card unlock_card"
    assert nearest(typed, known.split()) == meant


class Entry(BaseModel):
    model_config = ConfigDict(strict=True)

    text: str = ""
    count: int = 0
    flag: bool = False
    table: dict[str, int] = {}


@pytest.mark.parametrize(
    ("written", "fix"),
    [
        ("text: [a, b]", "Give a single value, without [ ]"),
        ("text: 12", "Put it in quotes."),
        ("text: {a: b}", 'Give a single text. If that holds ": "'),
        ("text:", "Fill it in"),
        ("count: [1]", "Give a single value, without [ ]"),
        ("count: {max: 1}", "Give a single value, with no keys"),
        ("count: '3'", "Remove its quotes."),
        ("count: three", "Write digits alone"),
        ("flag: 'true'", "Remove its quotes."),
        ("table: [{a: 1}]", "Remove the [ ]"),
        ("table: [a]", "Write it as key: value"),
    ],
)
def test_the_fix_for_a_wrong_type_fits_what_was_written(tmp_path, written, fix):
    (tmp_path / "entry.yaml").write_text(written)
    with pytest.raises(InputError) as refusal:
        load_file(tmp_path / "entry.yaml", Entry)
    assert refusal.value.problems[0].fix.startswith(fix)
