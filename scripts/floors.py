"""Write the oldest version of each dependency that the wheels allow, as constraints: `floors.py FILE`."""

import re
import sys
import tomllib
from pathlib import Path

floors = set()
for file in Path(__file__).resolve().parents[1].glob("packages/*/pyproject.toml"):
    project = tomllib.loads(file.read_text())["project"]
    for group in (project["dependencies"], *project.get("optional-dependencies", {}).values()):
        uncapped = [each.partition(",<")[0] for each in group if not each.startswith("sandtable-")]
        floors |= {re.sub(r"(\[.*\])?>=", "==", each) for each in uncapped}
Path(sys.argv[1]).write_text("".join(f"{floor}\n" for floor in sorted(floors)))
