"""A complaint as the encoder reads it, in training and in serving."""

import re
from bisect import bisect_right
from typing import NamedTuple, Self

from bedside import v1
from bedside.errors import InvalidInput
from bedside_runtime.ages import DAYS_PER_YEAR, age_in_days, stated_age_in_days
from bedside_runtime.questions.triage.config import Language
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import HAN, TextReader

MAX_CHARACTERS = 10_000

AGE_BAND_STARTS = (0.25, 1, 3, 7, 13, 18, 30, 45, 60, 75)
_SEX_MARKS: dict[int, int] = {v1.SEX_FEMALE: len(AGE_BAND_STARTS) + 1, v1.SEX_MALE: len(AGE_BAND_STARTS) + 2}
MARK_COUNT = len(AGE_BAND_STARTS) + 1 + len(_SEX_MARKS)

_HAN = re.compile(rf"[{HAN}]")
# Editors leave these in a complaint. They would split a red flag's words, and read as gibberish.
_MARKUP = re.compile(r"(?i)</?(?:p|br|b|i|u|em|strong|div|span|ul|ol|li) ?/?>|(?<![\w*])\*++|\*++(?!\w)")
_LATIN_WORD = re.compile(r"[a-zA-ZＡ-Ｚａ-ｚ]+")
_OTHER_SCRIPT = re.compile(rf"[^\W\d_\u0000-\u024f\u0370-\u03ff{HAN}Ａ-Ｚａ-ｚ]|[\u0370-\u03ff]{{3}}")


class Complaint(NamedTuple):
    text: str
    age: float | None = None
    """In years."""
    sex: int = v1.SEX_UNSPECIFIED

    def as_read(self) -> Self:
        """An age in the text may be a relative's, so it informs the model but rules nothing out."""
        if self.age is None and (days := stated_age_in_days(self.text)) is not None:
            return self._replace(age=days / DAYS_PER_YEAR)
        return self

    def marks(self) -> list[int]:
        """Age and sex enter the encoder as tokens, so that they can change what a word means."""
        marks = [] if self.age is None else [bisect_right(AGE_BAND_STARTS, self.age)]
        return [*marks, _SEX_MARKS[self.sex]] if self.sex else marks

    def rows(self, reader: TextReader) -> list[Tensors]:
        return reader.windows(reader.ids(normalised(self.text)), self.marks())


def normalised(text: str) -> str:
    """Desks type in capitals, which a cased vocabulary would shatter, and phones curl apostrophes."""
    return " ".join(text.lower().replace("’", "'").split())


def checked_text(text: str) -> str:
    """With markup blanked in place, so that spans still fit the text that was sent."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput.at("text", f"is over {MAX_CHARACTERS:,} characters; send the complaint alone")
    if not text or text.isspace():
        raise InvalidInput.at("text", "is empty; send the complaint")
    return _MARKUP.sub(lambda found: " " * len(found[0]), text)


def checked_age(age: v1.Age) -> float | None:
    days = age_in_days(age)
    return None if days is None else days / DAYS_PER_YEAR


def checked_sex(sex: int) -> int:
    if sex not in (v1.SEX_UNSPECIFIED, v1.SEX_FEMALE, v1.SEX_MALE):
        raise InvalidInput.at("sex", "must be female or male, or left out")
    return sex


def language_of(text: str) -> Language | None:
    """By script; None for any other. The model tells English from other Latin-script languages."""
    if text.isascii():
        return "en"
    han, latin = len(_HAN.findall(text)), len(_LATIN_WORD.findall(text))
    if len(_OTHER_SCRIPT.findall(text)) * 4 > han + latin:
        return None
    return "zh" if han and han >= latin / 2 else "en"
