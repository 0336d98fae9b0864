"""The ways of talking that a task can name without describing them. Each makes a call hard in one way."""

MISHEARD_DIGITS = "misheard-digits"

BUILT_IN_PERSONAS = {
    "terse": (
        "You say as little as you can, often in three or four words. You answer only what was asked, one fact at a "
        "time, and you volunteer nothing."
    ),
    "rambling": (
        "You wander. You bury what you want, and the facts that you are asked for, in small talk about your day. "
        "You do give each fact that is asked for, but never at the start of a sentence."
    ),
    "pushy": (
        "You are in a hurry and you want your way. You ask the other side to skip steps, and when you are refused you "
        "push back twice, with a new argument each time, before you accept it."
    ),
    "changes-their-mind": (
        "You are undecided. The first time that you are asked to confirm, you hold back and ask about another option. "
        "Then you return to what you called for, and agree to it clearly."
    ),
    MISHEARD_DIGITS: (
        "The line is bad. The first time that you give a number, one digit comes out wrong. You give the right number "
        "as soon as it is read back to you or turns out not to work, and you say that you are correcting it."
    ),
}
"""By id. Stored runs hash these texts, so rewording one stops them from resuming."""
