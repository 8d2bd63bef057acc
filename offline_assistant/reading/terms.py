"""The keywords of a text: stemmed words, and characters and their pairs for Chinese and Japanese."""

import re
import threading
import unicodedata
import zlib
from functools import lru_cache

import Stemmer

from offline_assistant.reading.sentences import CJK

# PDF fonts often give a radical for the character that looks like it. NFKC folds the Kangxi block but not this one.
_RADICALS = str.maketrans(
    "⺟⺠⻁⻄⻅⻆⻉⻋⻑⻒⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
    "母民虎西见角贝车長镸长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟",
)
_STOP_WORDS = frozenset(
    """a about all also am an and any are as at be been being but by can could did do does for from had has have he her
    here him his how i if in into is it its many me much my of on or our please s she should so some t tell than that
    the their them then there these they this those to us was we were what when where which who whom whose why will
    with would you your""".split()  # noqa: SIM905
)
# Not "one", which is as often a pronoun.
_SPELLED = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBER_WORDS = {word: str(number) for number, word in enumerate(_SPELLED, 2)}
_STOP_CHARACTERS = re.compile("什么|什麼|多少|怎么|如何|[的了是吗嗎呢哪谁誰何]")
_RUNS = re.compile(rf"([{CJK}]+)|(\d+(?:[.,]\d+)*)|[^\W\d_{CJK}]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_stemmers = threading.local()


def fold(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_RADICALS)


def terms(text: str) -> list[str]:
    found = []
    for run in _RUNS.finditer(_STOP_CHARACTERS.sub(" ", _CAMEL_CASE.sub(" ", fold(text)).casefold())):
        if wide := run[1]:
            pairs = [wide[at : at + 2] for at in range(len(wide) - 1)]
            # Hiragana beside other characters is mostly grammar; alone, it is a word.
            found += [pair for pair in pairs if not _HIRAGANA.fullmatch(pair)] or pairs
            found += [character for character in wide if character > "\u30ff"]
        elif run[2]:
            found.append(_number(run[2]))
        elif run[0] not in _STOP_WORDS:
            found.append(_NUMBER_WORDS.get(run[0]) or _stem(run[0]))
    return found


def term_id(term: str) -> int:
    return zlib.crc32(term.encode())


def _number(text: str) -> str:
    """`2,000` and `2000.00` are one number."""
    plain = re.sub(r",(?=\d{3}\b)", "", text)
    return re.sub(r"\.0+$", "", plain.replace(",", "."))


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))
