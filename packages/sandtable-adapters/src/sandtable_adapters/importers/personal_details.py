"""Finding the names, addresses and other personal details of a real conversation."""

import calendar
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sandtable_adapters.importers.long_numbers import NUMBER_WORD

_MONTHS = "|".join(name[:3] + r"\w{0,6}" for name in calendar.month_name if name)
_COMMON = """
a about account again agent ai all already also am an and any are as assistant at because been bot but by bye call
caller calling can card client could customer date did do does done dr for from good got great had has have he hello
here hey hi his how human i if in is it its just let like look madam me miss more mr mrs ms much my name need no not
now number of oh ok okay on one operator or order our patient perfect please rep representative right she sir so sorry
speaker speaking spelled still subject support sure system thank thanks that the their then there they this time to
today tomorrow too um uh user very want was we well what when where which who why with would yeah yes you your
morning afternoon evening everyone guys folks
monday tuesday wednesday thursday friday saturday sunday january february march july september october november december
"""
COMMON_WORDS = frozenset(_COMMON.split())

_WORD = r"[^\W\d_]{2,30}(?:['’-][^\W\d_]{2,30})?"
_CAPITALISED = r"\b(?:[OD]['’])?[A-ZÀ-ÞĀ-ſ][a-zß-ÿĀ-ſ][^\W\d_]{0,28}(?:-[^\W\d_]{2,30})?"
_NAME = rf"{_CAPITALISED}(?: (?:[A-Z]\.? |(?:van|von|de|der|del|la|da|bin) ){{0,2}}{_CAPITALISED}){{0,3}}"
_KIN = "wife|husband|partner|son|daughter|mother|father|mom|mum|dad|brother|sister|friend|colleague|boss|driver"
# What follows these is a name, even where speech recognition wrote no capitals.
_STATED_NAME = re.compile(
    rf"(?:\b(?:my|first|last|full|her|his|the) name(?: is|['’]s|:)|\bsurname is|\bme llamo|\bmi nombre es"
    rf"|\bje m['’]appelle|\bmein name ist|\bich heiße|\bmeu nome é|\bM[rs]s?\b\.?|\bDr\.) "
    rf"(?P<name>{_WORD}(?: {_WORD}){{0,2}})"
    rf"|\b(?:your|first|last|full) name\b[^\n.?]{{0,30}}[.?]\s*\n(?:[^:\n]{{1,40}}: )?"
    rf"(?:(?:yes|yeah|sure|um|uh|it['’]s|it is)[,.]? ){{0,3}}(?P<answer>{_WORD}(?: {_WORD}){{0,2}})[.,\n]",
    re.IGNORECASE,
)
_LIKELY_NAMES = [
    re.compile(rf"(?i:\b(?:this is|it['’]s|I['’]m|I am|call me|speaking (?:to|with)|under|name|{_KIN}),?) ({_NAME})"),
    re.compile(rf"(?i:\b(?:hi|hello|hey|thanks|thank you|morning|afternoon|bye|goodbye|sorry|welcome),?) ({_NAME})"),
    re.compile(rf"({_NAME}) (?:here|speaking)\b"),
    re.compile(rf"(?i:caller|customer|patient|agent) ?\(({_NAME})\)"),
    re.compile(rf"^\W{{0,4}}(?:[\d:]{{4,8}}\W{{1,3}})?({_NAME})(?: \([^)\n]{{1,20}}\))?\**:", re.MULTILINE),
]
_CAPITALISED_WORDS = re.compile(rf"{_CAPITALISED}(?: {_CAPITALISED}){{1,3}}")
_SPELLED = re.compile(r"(?<![\w'’-])[A-Za-z](?:(?:-|[,.]? )[A-Za-z](?![\w'’])){3,40}")

_HOUSE = rf"(?:\b\d{{1,6}}[A-Za-z]?|(?i:{NUMBER_WORD}(?:[ -](?:{NUMBER_WORD}|hundred)){{0,4}}))"
_STREET = (
    "Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Way|Court|Ct|Boulevard|Blvd|Place|Pl|Terrace|Close|Crescent|Circle"
    "|Square|Parkway|Pkwy|Highway|Hwy|Trail|Row|Gardens|Grove|Loop|Alley|Walk|Mews"
)
_POSTCODE = r"(?:\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b"
_ADDRESS = re.compile(
    rf"(?P<street>{_HOUSE},? (?:(?:[A-Z][\w.'’]{{0,30}}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}(?:{_STREET})\b"
    rf"|{_HOUSE} (?i:(?!the |a |on |of )(?:\w{{1,30}} ){{1,2}}(?:street|avenue|road|lane|boulevard|terrace|drive))\b"
    rf"|(?i:\bP\.? ?O\.? Box) \d{{1,6}}"
    rf"|\b\w{{2,30}}(?i:[ -]?stra(?:ß|ss)e|str\.|weg|platz|gasse|allee) \d{{1,4}}[a-z]?"
    rf"|(?:\b\d{{1,4}},? )?\b(?i:rue|calle|avenida|rua) (?:\w{{1,3}} ){{0,2}}{_NAME}(?:,? \d{{1,4}}\b)?)"
    rf"(?:\.?,? (?i:apt\.?|apartment|unit|suite|flat|#) ?\w{{1,5}})?"
    rf"(?:(?:,| in) {_NAME}){{0,2}}(?:,? [A-Z]{{2}}\b)?(?:,? {_POSTCODE})?"
)
# The answer may be in the next turn.
_ASKED_FOR = r"\b(?:{})\b\D{{0,40}}?"
_DIGITS = rf"(?:\d|{NUMBER_WORD})(?:[ ,-]{{0,2}}(?:\d|{NUMBER_WORD})){{2,8}}"
_CODE = re.compile(
    _ASKED_FOR.format("cvv2?|cvc|security code|zip|post ?code|postal code|pin|social|ssn")
    + rf"(?<![\w$€£-])({_POSTCODE}|{_DIGITS})(?![\w-])",
    re.IGNORECASE,
)
_BIRTH_DATE = re.compile(
    _ASKED_FOR.format("born|birth ?date|birthday|date of birth|dob")
    + r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|"
    + rf"\b(?:\d\d?\w{{0,2}} (?:of )?)?(?:{_MONTHS})\.?(?: \d\d?\w{{0,2}})?,? \d{{4}})",
    re.IGNORECASE,
)

_PERSON = "customer|caller|patient|user|member|client|passenger|guest|holder|cardholder|owner|recipient|contact|driver"
# Fields are matched in snake case, after the name of the field that holds them: `customer_name`.
_KIND_OF_FIELD = {
    "EMAIL": re.compile(r"e_?mail(_address)?$"),
    "PHONE": re.compile(r"(phone|mobile|_tel|_cell|_fax|callback)(_?(number|no))?$"),
    "BIRTHDATE": re.compile(r"(_dob|birth|birth_?date|birthday|_born)$"),
    "NUMBER": re.compile(
        r"_(zip|zip_?code|post(al)?_?code|ssn|social_security|pin|cvv|cvc|iban|passport|licen[cs]e|tax_id|last_?4"
        r"|last_four|(card|account|routing)_(number|no))(_(number|last_?4))?$"
    ),
    "ADDRESS": re.compile(r"_(address|addr|street)(_?(line)?_?\d|_city|_town)?$"),
    "NAME": re.compile(
        rf"(_(first|last|full|given|family|middle|maiden|sur|({_PERSON})s?)_?name|_({_PERSON})|_name_on_\w+)$"
    ),
}
_FULL_NAME = re.compile(rf"{_CAPITALISED}(?: \S{{1,30}}){{1,3}}")


class Detail(NamedTuple):
    """A personal value. `kind` is the word in its label."""

    kind: str
    value: str
    any_case: bool = True


def details_in_data(data: Any, holder: str = "") -> Iterator[Detail]:
    """The values in a call's arguments or result whose fields show them to be personal."""
    if isinstance(data, list):
        for item in data:
            yield from details_in_data(item, holder)
    elif isinstance(data, str):  # a result in words
        yield from details_in_speech(data)
    if not isinstance(data, dict):
        return
    fields = {_snake_case(str(name)): value for name, value in data.items()}
    kinds = {name: _kind_of_field(f"_{holder}_{name}") for name in fields}
    for name, value in fields.items():
        kind = kinds[name]
        # A bare `name` may be a product's, so it needs another sign.
        if name == "name" and (any(kinds.values()) or _FULL_NAME.fullmatch(str(value))):
            kind = "NAME"
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict | list):
                yield from details_in_data(each, name)
            elif kind and type(each) in (str, int):
                yield from _details_of(kind, str(each).strip())


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()


def _kind_of_field(path: str) -> str | None:
    return next((kind for kind, pattern in _KIND_OF_FIELD.items() if pattern.search(path)), None)


def _details_of(kind: str, value: str) -> Iterator[Detail]:
    if kind == "NAME":
        if not re.search(r"[\d_@]", value):  # else it is an id
            yield from (Detail(kind, word) for word in _name_words(value))
    elif len(value) > 2:
        yield Detail(kind, value)
        if kind == "ADDRESS":
            yield from _parts_of_address(value)


def _parts_of_address(address: str) -> Iterator[Detail]:
    """A caller may give only the street, with or without its number."""
    for part in address.split(","):
        for form in (part.strip(), part.strip().lstrip("0123456789 ")):
            if len(form) > 4:
                yield Detail("ADDRESS", form)
    yield from (Detail("NUMBER", postcode) for postcode in re.findall(rf"(?<= ){_POSTCODE}", address))


def _name_words(name: str) -> list[str]:
    return [word for word in re.findall(rf"(?:[OD]['’])?{_WORD}", name) if word.lower() not in COMMON_WORDS]


def details_in_speech(text: str, not_personal: str = "") -> Iterator[Detail]:
    """The details that the wording gives away. A capitalised word that `not_personal` also has is taken for no name."""
    for found in _ADDRESS.finditer(text):
        yield Detail("ADDRESS", found[0])
        yield from _parts_of_address(found["street"])
    yield from (Detail("NUMBER", code) for code in _CODE.findall(text))
    yield from (Detail("BIRTHDATE", day) for day in _BIRTH_DATE.findall(text))
    yield from (Detail("NAME", letters) for letters in _SPELLED.findall(text))

    text = _ADDRESS.sub("…", text)
    for found in _STATED_NAME.finditer(text):
        words = (found["name"] or found["answer"]).split()
        for word in words:
            if word.lower() in COMMON_WORDS or (words[0][0].isupper() and word.islower()):
                break
            yield Detail("NAME", word)

    ordinary = set(re.findall(_WORD, not_personal.lower()))
    for name in (name for pattern in _LIKELY_NAMES for name in pattern.findall(text)):
        yield from (Detail("NAME", word) for word in _name_words(name) if word.lower() not in ordinary)
    # Capitals alone are the weakest sign, and a heading has them too.
    ordinary.update(word for word in re.findall(_WORD, text) if word.islower())
    for name in _CAPITALISED_WORDS.findall(text):
        yield from (Detail("NAME", word, False) for word in _name_words(name) if word.lower() not in ordinary)
