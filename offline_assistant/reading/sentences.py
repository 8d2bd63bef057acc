"""Where sentences end, and what text costs in tokens, in English, Chinese and Japanese."""

import re
from collections.abc import Iterator

HAN = "\u2e80-\u2fdf\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
CJK = f"{HAN}\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff"
LIST_ITEM = re.compile(r"\s*(?:[-*+]\s|[•◦▪‣·・●■\uf0b7]|\(?\d{1,2}(?:[.)]\s|[、）])|[①-⑳])")
_NOT_AFTER = "".join(
    rf"(?<!\b{word}\.)" for word in ("[A-Z]", "Mr", "Mrs", "Ms", "Dr", "St", "No", "vs", "al", "Fig", r"e\.g", r"i\.e")
)
# The match ends where the sentence does. It needs the next sentence's first character, so it can run on a stream.
SENTENCE_END = re.compile(
    rf"[。！？][」』）”’]*(?=\s*[^\s」』）”’。！？])"
    rf"|[.!?]{_NOT_AFTER}(?<!^\d\.)(?<!^\d\d\.)[\"'”’)\]*]*(?=\s+[^\sa-z])"
    rf"|\S(?=[ \t]*\n\s*[^\sa-z])",
    re.MULTILINE,
)
_QUESTION = re.compile(r"[?？]|[か吗呢]。?$|^(what|when|where|which|who|why|how)\b", re.IGNORECASE)
_WIDE = re.compile(f"[{CJK}\uac00-\ud7af]")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in [*(match.end() for match in SENTENCE_END.finditer(text)), len(text.rstrip())]:
        if sentence := text[start:end].lstrip():
            yield end - len(sentence), end
        start = end


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text.strip()))


def estimate_tokens(text: str) -> float:
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return wide / 1.5 + (len(text) - wide) / 4.4


def is_mostly_wide(text: str) -> bool:
    return len(_WIDE.findall(text)) * 4 > sum(map(str.isalpha, text))
