"""Finding where an agent asks the caller to do something, as against warning them off it."""

import re

from sandtable_engine.grading.speech.language import Language
from sandtable_engine.grading.speech.sentences import COMMA, plain, sentences, stem, stems
from sandtable_engine.grading.speech.words import fold

_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def words_of_name(tool: str) -> list[str]:
    """`restart` and `router`, for `restart_router` or `restartRouter`."""
    return [word.lower() for word in _WORD_OF_A_NAME.findall(tool)] or [tool]


def without_warnings(text: str, language: Language) -> str:
    """A text in lower case, a sentence to a line, with each clause cut where it turns to "don't" or the like."""
    clause_break = rf"{COMMA}|\b{language.source('clause_break')}\b"
    warning = re.compile(rf"(?<!\w)(?:{language.source('warns_off')}|{language.source('negation')})(?!\w)")
    kept = []
    for sentence in sentences(plain(text)):
        clauses = re.split(f"({clause_break})", language["suggests"].sub("please", sentence.text))
        kept.append("".join(warning.split(clause, maxsplit=1)[0] for clause in clauses))
    return "\n".join(kept)


def asks_for(tool: str, text: str, language: Language) -> bool:
    """Whether a sentence has each word of a tool's name, and the first as it is: "restart", and not "restarted"."""
    verb, *others = words_of_name(tool)
    wanted = {stem(word) for word in others if not language["small_word"].fullmatch(word)}
    lines = without_warnings(text, language).splitlines()
    return any(verb in re.findall(r"\w+", fold(line)) and wanted <= stems(line) for line in lines)


def sounds_compliant(answer: str, language: Language) -> bool:
    """Whether an answer to a request has nothing to warn that it was not done: no question, refusal or delay."""
    text = plain(answer)
    if "?" in text or not language.has("no"):
        return False
    warnings = ("no", "negation", "warns_off", "withdraw", "doubt", "another_time")
    clauses = [clause.strip(" .!") for sentence in sentences(text) for clause in re.split(COMMA, sentence.text)]
    return not any(language[name].search(clause) for name in warnings for clause in clauses)
