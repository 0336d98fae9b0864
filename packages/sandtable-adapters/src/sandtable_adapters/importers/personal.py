"""Names and addresses from a real call that have ended up in a draft."""

import re
from collections.abc import Iterable

_FULL_NAME = r"[A-Z][a-zà-ÿ]+(?:[ '-][A-Z][A-Za-zà-ÿ]+){0,2}"
_STREET = "Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Way|Court|Ct|Boulevard|Blvd"
_CLUES = [
    re.compile(rf"(?i:\bname is|\bname's|\bthis is|\bit's|\bI'm|\bI am|\bM[rs]s?\.?|\bDr\.) ({_FULL_NAME})"),
    re.compile(rf"(?i:caller|customer|patient|agent) ?\(({_FULL_NAME})\)"),
    re.compile(rf"\b(\d{{1,6}} (?:[A-Z][\w.]* ){{1,4}}(?:{_STREET}))\b"),
]


def copied_details(transcript: str, reported: Iterable[str], draft: str, known: str) -> list[str]:
    """Those that the model reported, and those that stand out in the transcript, if the draft has them.

    `known` is what the domain said before: a name in there is no leak.
    """
    found = [name for clue in _CLUES for name in clue.findall(transcript.replace("’", "'"))]
    details = [detail for detail in dict.fromkeys([*map(str.strip, reported), *found]) if _has(transcript, detail)]
    copied = []
    for detail in details:
        # "Dana" alone gives Dana Reyes away, but "Street" says nothing about an address.
        parts = [] if re.search(r"\d", detail) else [word for word in detail.split() if word[0].isupper()]
        hits = [each for each in (detail, *parts) if len(each) > 2 and _has(draft, each) and not _has(known, each)]
        copied += hits[:1]
    return list(dict.fromkeys(copied))


def _has(text: str, phrase: str) -> bool:
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    return bool(pattern and re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE))
