"""The language of a conversation, and the phrases that a domain adds to it."""

import re
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field

from sandtable_spec.domain.base import Model, Name

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z0-9]{2,4}))?", re.IGNORECASE)


def _tag(text: str) -> str:
    """The tag in its usual form, such as `pt-BR`."""
    parts = _TAG.fullmatch(text.strip())
    if not parts:
        raise ValueError(
            f'is "{text}", which is not a language code\nWrite a code such as en, es, fr, de, pt or pt-BR.'
        )
    if parts[2]:
        return f"{parts[1].lower()}-{parts[2].upper()}"
    return parts[1].lower()


def _has_a_word(phrase: str) -> str:
    if not re.search(r"\w", phrase):
        raise ValueError("has no letters or digits")
    return phrase


LanguageTag: TypeAlias = Annotated[str, Field(examples=["en", "es", "fr", "de", "pt-BR"]), AfterValidator(_tag)]
_Phrase: TypeAlias = Annotated[Name, AfterValidator(_has_a_word)]


class Vocabulary(Model):
    """Phrases to add to one language's own."""

    yes: list[_Phrase] = Field([], description="How callers agree.")
    no: list[_Phrase] = Field([], description="How callers refuse.")
    withdraw: list[_Phrase] = Field([], description="How callers take back a yes.")
    correction: list[_Phrase] = Field([], description="How callers correct what was read back.")
    claim: list[_Phrase] = Field([], description="How agents say that something is done.")
    hedge: list[_Phrase] = Field([], description="Words before a claim that make it none, such as `not` and `once`.")
