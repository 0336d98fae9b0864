"""Write docs/llms-full.txt from the pages in docs/llms.txt: `python scripts/llms_full.py`, or `-` to print it."""

import re
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def manual() -> str:
    index = (DOCS / "llms.txt").read_text("utf-8")
    parts = ["<!-- Written by scripts/llms_full.py. Edit the page itself, and run that again. -->\n"]
    for name in re.findall(r"^- \[.+?\]\((.+?\.md)\)", index, re.MULTILINE):
        parts.append(f"<!-- {name} -->\n\n{(DOCS / name).read_text('utf-8')}")
    return "\n".join(parts)


if __name__ == "__main__":
    if sys.argv[1:] == ["-"]:
        sys.stdout.buffer.write(manual().encode())
    else:
        (DOCS / "llms-full.txt").write_text(manual(), "utf-8", newline="\n")
