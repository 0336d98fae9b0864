import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from sandtable_spec.schemas import json_schema
from support.needs import ROOT
from support.pages import PAGES, tokens

WHEELS = sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("packages/*/README.md"))


def links(page, parts=None):
    """The file and the anchor of each relative link and image."""
    inline = [child for token in parts or tokens(page) for child in token.children or ()]
    targets = [urlsplit(target) for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]
    folder = (ROOT / page).parent
    return [
        ((folder / unquote(target.path)).resolve() if target.path else ROOT / page, unquote(target.fragment))
        for target in targets
        if not target.scheme
    ]


def anchors(file):
    """As GitHub names them."""
    headings = [text for opening, text in pairwise(tokens(file)) if opening.type == "heading_open"]
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    names = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


@pytest.mark.parametrize("page", [*PAGES, *WHEELS, "CHANGELOG.md", "docs/llms.txt"])
def test_every_relative_link_and_anchor_resolves(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_llms_txt_lists_every_page():
    assert {file for file, _ in links("docs/llms.txt")} >= {ROOT / page for page in PAGES}


def test_the_readmes_table_lists_every_page():
    first_cells = [
        cell
        for row, _, cell in zip(*(tokens("README.md")[n:] for n in range(3)), strict=False)
        if row.type == "tr_open"
    ]
    assert {file for file, _ in links("README.md", first_cells)} >= {ROOT / page for page in PAGES[1:]}


def test_the_command_reference_is_what_the_program_says():
    fresh = subprocess.check_output([sys.executable, ROOT / "scripts" / "command_reference.py", "-"]).decode()
    assert (ROOT / "docs" / "commands.md").read_text("utf-8") == fresh, "run: python scripts/command_reference.py"


def test_llms_full_txt_is_the_manual_as_it_stands():
    fresh = subprocess.check_output([sys.executable, ROOT / "scripts" / "llms_full.py", "-"]).decode()
    assert (ROOT / "docs" / "llms-full.txt").read_text("utf-8") == fresh, "run: python scripts/llms_full.py"
    assert all((ROOT / page).read_text("utf-8") in fresh for page in PAGES)


def test_the_results_page_names_every_field():
    schema = json_schema("results")
    fields = {name for part in (schema, *schema["$defs"].values()) for name in part.get("properties", ())}
    code = [
        child.content for token in tokens("docs/results.md") for child in token.children or () if child.tag == "code"
    ]
    assert fields - set(re.findall(r"\w+", " ".join(code))) == set()
