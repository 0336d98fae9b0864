"""State that Python holds in no fixed order, and results whose status reports a failure."""

from support.backends import answers, play, shop

CODE = """
__all__ = ["pay", "get_payment", "set_status"]
TABLES = {"books": {"B1": {"tags": set("abcdefghijkl")}}}

def pay():
    return {"id": "P1", "status": "failed"}

def get_payment():
    return {"id": "P1", "status": "failed"}

def set_status(status: str):
    TABLES["books"]["B1"]["status"] = status
    return {"id": "B1", "status": status}
"""
SET_STATUS = "set_status", {"status": "failed"}


def test_a_set_in_the_state_is_the_same_in_every_run(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    (first,) = play(shop(tmp_path / "first", CODE, backend={"state": "shop:TABLES"}), SET_STATUS)
    (second,) = play(shop(tmp_path / "second", CODE, backend={"state": "shop:TABLES"}), SET_STATUS)
    assert first.changes
    assert first.changes == second.changes


def test_a_failed_status_is_a_refusal_unless_it_was_looked_up_or_asked_for(tmp_path):
    (trial,) = play(shop(tmp_path, CODE), "pay", "get_payment", SET_STATUS)
    assert [str(answer).startswith("refused") for answer in answers(trial)] == [True, False, False]
