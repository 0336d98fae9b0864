"""The whole `grade` command on 10,000 and on 100,000 logged conversations, with the results and report that it writes.

python benchmarks/grade_logs.py [the smaller number]
"""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import ROOT, SANDTABLE, measure, row, table

EXPORTS = ROOT / "tests" / "logs" / "exports"
START = datetime(2027, 3, 1, tzinfo=UTC)
GOAL_MB = 300


def as_chat(number):
    record = json.loads((EXPORTS / "openai-chat.json").read_text())
    return [record | {"id": f"call-{number}", "timestamp": (START + timedelta(seconds=20 * number)).isoformat()}]


def as_spans(number):
    spans = json.loads((EXPORTS / "otel-genai.json").read_text())
    later = 20 * 10**9 * number
    return [
        span
        | {"trace_id": f"{number:032x}", "start_time": span["start_time"] + later, "end_time": span["end_time"] + later}
        for span in spans
    ]


def write_log(file, records_of, conversations):
    """Each is of another hire, at another time. One in ten breaks a rule."""
    with file.open("w") as log:
        for number in range(conversations):
            for record in records_of(number):
                line = json.dumps(record).replace("H-7", f"H-{number}")
                print(line.replace("true", "false") if number % 10 else line, file=log)


def main(fewer="10000"):
    table(f"grade, with no task (goal: under {GOAL_MB} MB)", "Log", "Conversations", "CPU s", "× the fewer", "Peak MB")
    for name, records_of in (("OpenAI chat", as_chat), ("OpenTelemetry spans", as_spans)):
        costs = []
        for conversations in (int(fewer), 10 * int(fewer)):
            with TemporaryDirectory() as folder:
                log = Path(folder, "calls.jsonl")
                write_log(log, records_of, conversations)
                cost = measure(SANDTABLE, "grade", log, "-d", EXPORTS, "-o", Path(folder, "run"))
            costs.append(cost.cpu)
            row(name, f"{conversations:,}", f"{cost.cpu:.1f}", f"{cost.cpu / costs[0]:.1f}", f"{cost.megabytes:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
