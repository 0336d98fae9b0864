"""Reasoning and stop markers, as models write them."""

import pytest

from sandtable_engine.markup import spoken, without_stop

ANALYSIS = "<|channel|>analysis<|message|>The pin is 7391.<|end|>"
FINAL = "<|start|>assistant<|channel|>final<|message|>Hi"


@pytest.mark.parametrize(
    "text",
    [
        "<thought>The pin is 7391.</thought>Hi",
        "<THINKING>\n7391\n</THINKING>\n\nHi",
        '<reasoning effort="low">7391</reasoning> Hi',
        "<think>a <think>b</think> 7391</think>Hi",
        "<seed:think>7391</seed:think>Hi",
        "<scratchpad>7391</scratchpad>Hi<reflection>7391</reflection>",
        "7391</thought>Hi",
        "Hi <thought>7391, and it was cut off",
        "[THINK]7391[/THINK]Hi",
        "◁think▷7391◁/think▷Hi",
        "<|begin_of_thought|>7391<|end_of_thought|><|begin_of_solution|>Hi<|end_of_solution|>",
        "<|START_THINKING|>7391<|END_THINKING|><|START_RESPONSE|>Hi<|END_RESPONSE|>",
        "<|channel>thought\n7391<channel|>Hi",
        ANALYSIS + FINAL,
        f"<|start|>assistant{ANALYSIS}{FINAL}<|return|>",
        f"The pin is 7391.<|end|>{FINAL}",
        f"{ANALYSIS}Hi",
        f"{ANALYSIS}<|start|>assistant<|channel|>commentary<|message|>Hi<|end|>",
        f'<|channel|>commentary to=functions.x <|constrain|>json<|message|>{{"pin": 7391}}<|call|>{FINAL}',
        f'<|start|>assistant to=functions.x<|channel|>commentary<|message|>{{"pin": 7391}}<|call|>{FINAL}',
        "analysisThe pin is 7391.assistantfinalHi",
    ],
)
def test_reasoning_is_not_speech(text):
    assert spoken(text) == "Hi"


@pytest.mark.parametrize("text", [ANALYSIS, "<|channel|>analysis<|message|>cut o", "analysisThe pin is", "<think>x"])
def test_reasoning_alone_says_nothing(text):
    assert spoken(text) == ""


@pytest.mark.parametrize(
    "text", ["I think 3 < 4 > 2.", "Analysis: it is <b>late</b>.", "analysis shows a fee", "[thinking] Hm", "<think/>a"]
)
def test_other_text_is_left_alone(text):
    assert spoken(text) == text


@pytest.mark.parametrize(
    "marker",
    [
        "###STOP###",
        "### STOP ###",
        "###stop###.",
        "**###STOP###**",
        "`###STOP###`",
        "[###STOP###]",
        "##Stop##",
        "#### STOP ####\n",
        r"\#\#\#STOP\#\#\#",
        "# # # STOP # # #",
        "###STOP",
        "### STOP",
        "STOP###",
    ],
)
def test_a_stop_marker_hangs_up(marker):
    assert without_stop(marker) == ("", True)
    assert without_stop(f"Thanks, bye.\n{marker}") == ("Thanks, bye.", True)


@pytest.mark.parametrize("line", ["STOP", "Please stop.", "### Stop the payment", "It is at stop #4", "#stop"])
def test_the_word_alone_does_not(line):
    assert without_stop(line) == (line, False)


def test_a_marker_in_reasoning_does_not_hang_up():
    assert without_stop("<think>Later I write ###STOP###</think>And my fee?") == ("And my fee?", False)
