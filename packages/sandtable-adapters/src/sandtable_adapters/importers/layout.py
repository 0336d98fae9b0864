"""What every drafted domain's folder has in common."""

from pathlib import Path

from sandtable_spec.domain import DOMAIN_FILE

SCHEMA_FILE = "sandtable.schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema=./{SCHEMA_FILE}"
POLICY_PLACEHOLDER = "TODO: write the procedure that the agent must follow, or add it with `sandtable init --sop`."
FIRST_CLOCK = "2027-03-08T09:00"
"""Any fixed minute would do. It is the day of the made-up rows."""


def is_placeholder(policy: str) -> bool:
    text = policy.strip()
    return not text or (text.startswith("TODO") and "\n" not in text)


def domain_file(path: Path) -> Path:
    """The main file of a domain that is named by its folder or by that file."""
    return path if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir() else path / DOMAIN_FILE
