import re
import shlex
from pathlib import Path

from support.judging import CRITERIA, POLITE, edit, fake_judge, ids_in, stored, trials_in  # noqa: F401
from support.needs import ROOT

BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / "judging.md").read_text(), re.DOTALL | re.MULTILINE)


def verdicts_but_on(criterion):
    trials = trials_in(stored("runs/careless"))
    return [each for trial in trials for each in trial["judged"]["verdicts"] if each["id"] != criterion]


def test_the_guide_does_what_it_says(cli, fake_judge, capsys):  # noqa: F811
    printed, asked, first_file, untouched = "", [], [], None
    for kind, text in BLOCKS:
        if kind == "sh":
            for _, command, *arguments in map(shlex.split, text.replace("\\\n", "").splitlines()):
                fake_judge.requests = []
                finished = cli(command, *arguments)
                assert finished.code == (command == "run"), finished.err
                printed = finished.out
                if command == "judge":
                    asked.append([(each.model, ids_in(each)) for each in fake_judge.requests])
                    first_file.append(Path("runs/careless/results.json").read_bytes())
        elif kind == "text":
            assert set(text.splitlines()) - {"…"} <= set(printed.splitlines())
        elif kind == "yaml":
            Path("labels.yaml").write_text(text)
        elif kind == "diff":
            untouched = verdicts_but_on(POLITE)
            edit("freight/sandtable.yaml", *(line[1:] for line in text.splitlines()))
        else:
            exec(text, {})
            assert capsys.readouterr().out == "0.75 4\n"

    dry_run, first, second, reworded, other_model = asked
    assert dry_run == second == []
    assert first == [("claude-sonnet-5-5", CRITERIA)] * 8
    assert reworded == [("claude-sonnet-5-5", [POLITE])] * 8
    assert len(untouched) == 16 and verdicts_but_on(POLITE) == untouched
    assert other_model == [("claude-opus-5-5", CRITERIA)] * 8
    assert first_file[1] == first_file[2] and first_file[3] == first_file[4]
