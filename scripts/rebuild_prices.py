"""Rebuild prices/*.json from the table that LiteLLM bundles, plus the entries that it lacks.

Run it after upgrading LiteLLM: python scripts/rebuild_prices.py [FOLDER]
"""

import datetime
import json
import re
import sys
from importlib.metadata import distribution
from pathlib import Path

TABLE = "litellm/model_prices_and_context_window_backup.json"
RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cacheRead": "cache_read_input_token_cost",
    "cacheWrite": "cache_creation_input_token_cost",
}
# Used only while the table has no entry of its own.
PRICED_LIKE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
PRICED_LIKE_SOURCE = (
    "Claude Opus 5.6 and Sonnet 5.6 are priced as 5.5, as Anthropic's migration guides for them state "
    "(platform.claude.com/docs/en/models). On Bedrock that is assumed."
)
CLAUDE_ON_BEDROCK = re.compile(r"([a-z-]+\.)?anthropic\.claude-[^/]+")


def rates(entry, suffix=""):
    found = {name: entry.get(key + suffix) for name, key in RATES.items()}
    return {name: round(rate * 1e6, 6) for name, rate in found.items() if rate is not None}


def price_in(entry):
    price = rates(entry)
    for key in entry:
        if above := re.fullmatch(RATES["input"] + r"(_above_(\d+)k_tokens)", key):
            price["longPrompt"] = {"above": int(above[2]) * 1000, **rates(entry, above[1])}
    return price


def served_by(table, provider):
    return {name: entry for name, entry in table.items() if entry.get("litellm_provider") == provider}


def anthropic(table):
    return served_by(table, "anthropic") | {name: table[name] for name in filter(CLAUDE_ON_BEDROCK.fullmatch, table)}


def openai(table):
    return {name: entry for name, entry in served_by(table, "openai").items() if not re.search("[:/]", name)}


def bedrock_in_ireland(table):
    profiles = {name: entry for name, entry in table.items() if re.fullmatch(r"(eu|global)\.[^/]+", name)}
    prefix = "bedrock/eu-west-1/"
    return profiles | {name.removeprefix(prefix): entry for name, entry in table.items() if name.startswith(prefix)}


FILES = {"anthropic.json": anthropic, "openai.json": openai, "bedrock.eu-west-1.json": bedrock_in_ireland}


def file_text(entries, version):
    # An entry of zero means that the price is not known, and an unknown price must not read as free.
    prices = {
        name: price_in(entry)
        for name, entry in entries.items()
        if entry.get("mode") in ("chat", "responses") and entry.get(RATES["input"]) and entry.get(RATES["output"])
    }
    added = {}
    for new, known in PRICED_LIKE.items():
        for name, price in prices.items():
            new_name = name.removesuffix(known) + new
            if name.endswith(known) and new_name not in prices:
                added[new_name] = price
    source = f"The price table of LiteLLM {version} (MIT licence)."
    if added:
        source += f" {PRICED_LIKE_SOURCE}"
    notes = {"date": datetime.date.today().isoformat(), "unit": "USD per million tokens", "source": source}
    head = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in notes.items())
    rows = ",\n".join(
        f"    {json.dumps(name)}: {json.dumps(price)}" for name, price in sorted((prices | added).items())
    )
    return f'{{\n{head}  "prices": {{\n{rows}\n  }}\n}}\n'


def main(folder):
    litellm = distribution("litellm")
    table = json.loads(litellm.locate_file(TABLE).read_bytes())
    for name, select in FILES.items():
        (folder / name).write_text(file_text(select(table), litellm.version))
        print(f"Wrote {folder / name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "prices")
