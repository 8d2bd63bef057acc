"""Tells a story problem, which a small model reasons through better in words than in code."""

import re

_WORDS = range(15, 200)
_FIGURES = re.compile(
    r"\d[\d,.]*|\b(?:half|twice|double|thirds?|dozens?|two|three|four|five|six|seven|eight|nine|ten)\b"
)
_FOR_A_FIGURE = re.compile(
    r"\b(?:how (?:many|much|long|far|old|fast|tall)|what(?:'s| is| was| will| percent)|calculate|find)"
)
_BEYOND_ARITHMETIC = re.compile(
    r"[=`^*]|\b(?:code|python|plot|chart|graph|files?|csv|compound\w*|interest|loan|mortgage|deviation|variance|median|"
    r"roots?|primes?|factorial|fibonacci|logarithm|probability|date)\b"
)


def is_story(message: str) -> bool:
    """It is told in prose, and needs only the four operations."""
    text = message.lower()
    if len(text.split()) not in _WORDS or _BEYOND_ARITHMETIC.search(text):
        return False
    return len(_FIGURES.findall(text)) >= 2 and bool(_FOR_A_FIGURE.search(text))
