import json
from pathlib import Path

import pytest

from support.judging import CRITERIA, POLITE, fake_judge, ids_in, trials_in  # noqa: F401
from support.pages import follow


def verdicts_but_on(criterion, file):
    return [
        each for trial in trials_in(json.loads(file)) for each in trial["judged"]["verdicts"] if each["id"] != criterion
    ]


@pytest.mark.slow
def test_the_guide_does_what_it_says(cli, fake_judge):  # noqa: F811
    asked, first_file = [], []

    def watched(command, *arguments):
        fake_judge.requests = []
        finished = cli(command, *arguments)
        if command == "judge":
            asked.append([(each.model, ids_in(each)) for each in fake_judge.requests])
            first_file.append(Path("runs/careless/results.json").read_bytes())
        return finished

    follow("docs/judging.md", watched)

    dry_run, first, second, reworded, other_model = asked
    assert dry_run == second == []
    assert first == [("claude-sonnet-5-5", CRITERIA)] * 8
    assert reworded == [("claude-sonnet-5-5", [POLITE])] * 8
    untouched = verdicts_but_on(POLITE, first_file[2])
    assert len(untouched) == 16 and verdicts_but_on(POLITE, first_file[3]) == untouched
    assert other_model == [("claude-opus-5-5", CRITERIA)] * 8
    assert first_file[1] == first_file[2] and first_file[3] == first_file[4]
