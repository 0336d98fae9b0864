"""What models write among their words that is not speech: their reasoning, and the marker that ends a call."""

import re

_TAG = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|reflection|analysis|scratch_?pad|inner[_-]monologue)"
# The forms that belong to one family of models, each as the mark that opens reasoning and the one that closes it.
_PAIRS = [
    (r"\[THINK\]", r"\[/THINK\]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|channel>", r"<channel\|>"),
]
_OPENS = "|".join([rf"<{_TAG}(?:\s[^<>]{{0,200}})?(?<!/)>", *(opens for opens, _ in _PAIRS)])
_CLOSES = "|".join([rf"</{_TAG}\s*>", *(closes for _, closes in _PAIRS)])
_REASONING_MARK = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_ANSWER_MARK = re.compile(r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE)\|>")

# gpt-oss writes messages, each as a header that names its channel, then <|message|>, then its text.
_SPOKEN_MESSAGE = re.compile(
    r"(?P<to_a_tool>\bto=[\w.-]{1,100}\s?)?<\|channel\|>\s?(?:final|commentary)\s?(?:<\|constrain\|>\w{1,20})?"
    r"<\|message\|>(?P<words>.*?)(?=<\|(?:start|end|return|call|channel)\|>|\Z)",
    re.DOTALL,
)
# Some servers drop the special tokens and keep the words between them.
_BARE_FINAL = "assistantfinal"
_BARE_ANALYSIS = re.compile(r"\s*analysis[A-Z]")

# With hashes on one side only it must end the line, since "### Stop the payment" is a heading.
_HASHES = r"(?:\\?# ?){2,8}"
_MARKER = rf"{_HASHES}\s?stop\s{{0,2}}{_HASHES}|(?:{_HASHES}\s?stop|\bstop ?{_HASHES})(?=\W{{0,8}}\Z)"
_STOP = re.compile(rf"[*_`\[(<]{{0,4}}(?:{_MARKER})[*_`\])>]{{0,4}}[.!]?", re.IGNORECASE)


def spoken(text: str) -> str:
    """The text without any reasoning that a model wrote in it."""
    if "<|channel|>" in text:
        text = _spoken_channels(text)
    elif _BARE_FINAL in text:
        text = text.rpartition(_BARE_FINAL)[2]
    elif _BARE_ANALYSIS.match(text):
        return ""
    if "<" in text or "[" in text or "◁" in text:
        text = _ANSWER_MARK.sub("", _outside_reasoning(text))
    return text.strip()


def _outside_reasoning(text: str) -> str:
    kept: list[str] = []
    depth = 0
    start = 0
    for mark in _REASONING_MARK.finditer(text):
        if mark["opens"]:
            if depth == 0:
                kept.append(text[start : mark.start()])
            depth += 1
        elif depth:
            depth -= 1
        else:
            # Some chat templates write the opening tag themselves, so only the closing one arrives.
            kept.clear()
        start = mark.end()
    if depth == 0:  # otherwise the reasoning was cut off
        kept.append(text[start:])
    return "".join(kept)


def _spoken_channels(text: str) -> str:
    """The final channel, and commentary that is not addressed to a tool."""
    said = [message["words"] for message in _SPOKEN_MESSAGE.finditer(text) if not message["to_a_tool"]]
    # A server may take the final channel's header off, and leave the analysis before it.
    _, analysis_ended, rest = text.rpartition("<|end|>")
    if analysis_ended and "<|" not in rest:
        said.append(rest)
    return "\n\n".join(filter(None, map(str.strip, said)))


def without_stop(line: str) -> tuple[str, bool]:
    """A caller's words, and whether it hung up. Punctuation that is left alone by the marker is no words."""
    words = spoken(line)
    if "#" not in words:
        return words, False
    words, markers = _STOP.subn("", words)
    if markers and not any(map(str.isalnum, words)):
        return "", True
    return words.strip(), markers > 0
