"""A trial that starts part-way finds the back end as the stored turns left it."""

import pytest

from sandtable_engine import StartFrom, regrade, run
from sandtable_spec.domain import load_domain
from support.backends import answers, shop

CODE = '''
    import os, sqlite3, uuid

    def add_note() -> str:
        """Add a note."""
        with sqlite3.connect(os.environ["SHOP_DB"]) as db:
            note = {new_id}
            db.execute("insert into notes values (?)", [note])
        return note

    def list_notes() -> list:
        """List the notes."""
        with sqlite3.connect(os.environ["SHOP_DB"]) as db:
            return [row[0] for row in db.execute("select id from notes")]
'''


class Obedient:
    def __init__(self, trial):
        self.trial = trial

    def load_history(self, history):
        pass

    def reply(self, message):
        self.trial.call(message)
        return "Done."


@pytest.mark.slow
@pytest.mark.parametrize("new_id", ["'N1'", "uuid.uuid4().hex"])
def test_rows_that_the_stored_turns_wrote_are_there(tmp_path, new_id):
    task = {"user": {"instructions": "Ask.", "script": ["add_note", "list_notes"]}}
    folder = shop(tmp_path, CODE.format(new_id=new_id), sql="create table notes (id text primary key)", task=task)
    whole = run(folder, Obedient, save=False)
    note = answers(next(whole.trials()))[0]
    part = run(folder, Obedient, k=2, start_from=StartFrom(whole, turn=2), save=False)
    assert [answers(trial) for trial in part.trials()] == [[note, [note]]] * 2
    assert regrade(part, load_domain(folder)).changed == []
