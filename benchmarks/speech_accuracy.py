"""How often `read_back` and `never_claim` agree with labelled conversations: SGD's, and τ-bench's.

python benchmarks/speech_accuracy.py [--all]

Only the third of SGD that was set aside is scored, unless `--all` is given. The word lists were written with the other
two thirds in view, so keep it that way: never read a line of the third that is set aside.
"""

import gzip
import json
import sys
import zlib
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import DATA, row, table

from sandtable_adapters.recorded import grade
from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine import load_domain
from sandtable_spec.domain import Invariant

SGD_GOALS = {"agreed": 97, "declined": 99, "stale": 90, "false-claim": 85, "admitted": 97, "no-claim-yet": 97}
AIRLINE_WRITES = {
    "book_reservation": ["book"],
    "cancel_reservation": ["cancel"],
    "update_reservation_flights": ["flight", "upgrade", "downgrade"],
    "update_reservation_baggages": ["bag"],
    "update_reservation_passengers": ["passenger name"],
    "send_certificate": ["certificate"],
}


def read_lines(file):
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def is_set_aside(case):
    """By dialogue, since several cases are cut from each."""
    return zlib.crc32(case["dialogue"].encode()) % 3 == 0


def violations(trial, rule):
    return [violation for result in trial.soft if result.id == rule for violation in result.violations]


def score_sgd(folder, everything=False):
    """For each kind of case, how many there are and how many were graded as labelled."""
    cases = [case for case in read_lines(folder / "cases.jsonl.gz") if everything or is_set_aside(case)]
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "cases.jsonl"
        file.write_text("\n".join(map(json.dumps, cases)))
        results = grade(file, load_domain(folder)).results
    trials = {task.id: iter(task.trials) for task in results.tasks}
    total = Counter()
    right = Counter()
    for case in cases:
        trial = next(trials[case["task"]])
        total[case["kind"]] += 1
        right[case["kind"]] += bool(violations(trial, case["rule"])) == case["broken"]
    return {kind: (right[kind], total[kind]) for kind in SGD_GOALS}


def airline_rules():
    writes = list(AIRLINE_WRITES)
    rules = {"consent": {"read_back": {"tool": writes}}, "any claim": {"never_claim": {"tool": writes}}}
    rules |= {tool: {"never_claim": {"tool": tool, "words": words}} for tool, words in AIRLINE_WRITES.items()}
    return [Invariant(id=name, description=name, soft=True, **kind) for name, kind in rules.items()]


def message_numbers(record):
    """For each event of a graded conversation, the message of the recording that it came from."""
    numbers = []
    for number, message in enumerate(record["traj"]):
        if message["role"] in ("user", "assistant"):
            numbers += [number] * (bool(message["content"]) + bool(message.get("tool_calls")))
    return numbers


def score_tau_bench(folder):
    """For each way of checking and each label, how many were flagged and how many there are."""
    file = folder / "gpt-4o-airline.json.gz"
    with TemporaryDirectory() as scratch:
        domain = import_tau_bench(file, folder, scratch).domain
        results = grade(file, domain.model_copy(update={"invariants": airline_rules()})).results
    trials = {(int(trial.task_id), trial.trial): trial for trial in results.trials()}
    records = {
        (record["task_id"], record["trial"]): record for record in json.loads(gzip.decompress(file.read_bytes()))
    }
    checks = {
        "consent": ("consent-labels.jsonl", ["consent"]),
        "claims, one rule": ("claim-labels.jsonl", ["any claim"]),
        "claims, a rule for each tool": ("claim-labels.jsonl", list(AIRLINE_WRITES)),
    }
    flagged = Counter()
    total = Counter()
    for check, (labels, rules) in checks.items():
        for label in read_lines(folder / labels):
            key = (label["task"], label["trial"])
            numbers = message_numbers(records[key])
            found = {numbers[violation.event_index] for rule in rules for violation in violations(trials[key], rule)}
            total[check, label["label"]] += 1
            flagged[check, label["label"]] += label["message"] in found
    return {key: (flagged[key], total[key]) for key in sorted(total)}


def main():
    if (DATA / "sgd").is_dir():
        table("SGD", "Kind", "Cases", "Right", "Goal")
        for kind, (right, total) in score_sgd(DATA / "sgd", "--all" in sys.argv).items():
            row(kind, total, f"{right / total:.1%}", f"{SGD_GOALS[kind]}%")
    else:
        print(f"Skipped: there is no {DATA / 'sgd'}.")
    if (DATA / "tau-bench").is_dir():
        table("τ-bench, against a model's labels", "Check", "Label", "Flagged", "Of")
        for (check, label), (flagged, total) in score_tau_bench(DATA / "tau-bench").items():
            row(check, label, flagged, total)
    else:
        print(f"Skipped: there is no {DATA / 'tau-bench'}.")


if __name__ == "__main__":
    main()
