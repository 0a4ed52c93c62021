"""What one cell's text means. Uploads, test files and predictions all read cells through here."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta

from app.datasets import dates, times

GAPS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "(null)", "<na>", "\\n"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# "None" and "unknown" are real categories, but no number or date.
GAPS_AMONG_VALUES = GAPS | {"none", "nil", "missing", "unknown", "n.d.", "k.a.", "-", "--", "---", ".", ".."}
GAPS_AMONG_VALUES |= {"\N{EN DASH}", "\N{EM DASH}", "inf", "+inf", "-inf", "infinity", "-infinity"}
BOOLEANS = {"true": True, "false": False, "wahr": True, "falsch": False, "vrai": True, "faux": False}
_ANSWERS = BOOLEANS | {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
_ANSWERS |= {"1": True, "0": False}

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_CURRENCY = "[$€£¥₹]"
_QUANTITY = re.compile(
    rf"(?P<sign>[+-]?)(?P<before>{_CURRENCY}?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?)(?P<exponent>(?:[eE][+-]?[0-9]+)?)(?P<last_sign>-?)"
    rf"(?P<after> ?(?:{_CURRENCY}|%|°[CF]?)| [^\W\d_][^\W_]*(?:/\w+)?|[a-zμ]{{2,3}})?"
)
_DIGITS = {
    comma: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{2}})*(?:[{group}' ][0-9]{{3}})+)"
        rf"(?:[{point}](?P<fraction>[0-9]*))?"
    )
    for comma, point, group in ((False, ".", ","), (True, ",", "."))
}
LONGEST_VALUE = 64
_FIRST_MILLISECOND, _LAST_MILLISECOND = -62_135_596_800_000, 253_402_300_799_999
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]")


def tidy(text: str) -> str:
    """Without padding, invisible marks or single quotes around it, and with accents in one form."""
    text = text.replace("\0", "").strip().strip("\ufeff\u200b")
    if len(text) > 1 and text[0] == text[-1] == "'":
        text = text[1:-1].strip()
    return unicodedata.normalize("NFC", text)


def words(text: str) -> float:
    """In a script without spaces, a word is about two characters."""
    return len(text.split()) + len(_UNSPACED.findall(text)) / 2


def folded(text: str) -> str:
    """The same for texts that differ only in letter case, letter width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


def words_of(name: str) -> str:
    """The same for `orderDate`, `order_date` and `Order Date`."""
    return " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def word(text: str) -> str:
    """Also the same with a full stop after it."""
    return folded(text).removesuffix(".")


def meaning(text: str) -> str:
    """Also the same for "007", "7" and "7.0"."""
    text = word(text)
    whole = re.fullmatch(r"([0-9]+)(?:\.0*)?", text)
    return whole[1].lstrip("0") or "0" if whole else text


def boolean(text: str) -> float | None:
    return None if (answer := _ANSWERS.get(meaning(text))) is None else float(answer)


def are_answers(texts: Collection[str]) -> bool:
    """Whether these all say yes or no. Three letters and digits such as N, Y and 0 may be codes."""
    meanings = set(map(meaning, texts)) if all(boolean(text) is not None for text in texts) else set()
    return len(meanings) > 3 or any(len(each) > 1 for each in meanings)


def matcher(known: Sequence[str]) -> Callable[[str], str]:
    """From tidied text to the known text that means the same, such as "Yes" for "true". Other text stays."""
    exact = set(known)
    key = boolean if all(boolean(text) is not None for text in known) else meaning
    by_key: dict[object, str] = {}

    def match(text: str) -> str:
        if text in exact:
            return text
        if not by_key:
            by_key.update({key(each): each for each in reversed(known)})
        return by_key.get(key(text), text)

    return match


def quantity(text: str, decimal_comma: bool) -> tuple[float, str] | None:
    """A number and its unit or currency sign, which may be empty."""
    if len(text) > LONGEST_VALUE:
        return None
    if not decimal_comma and _PLAIN_NUMBER.fullmatch(text):
        return float(text), ""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\u2019", "'")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not (parts := _QUANTITY.fullmatch(text)):
        return None
    sign = parts["sign"] + parts["inner_sign"] + parts["last_sign"]
    digits = _DIGITS[decimal_comma].fullmatch(parts["digits"])
    if not digits or len(sign) > 1 or not (digits["whole"] or digits["fraction"]):
        return None
    whole = re.sub("[.,' ]", "", digits["whole"])
    value = float(f"{sign}{whole}.{digits['fraction'] or 0}{parts['exponent']}")
    return value, parts["before"] + (parts["after"] or "").strip()


def number(text: str, decimal_comma: bool = False, unit: str = "") -> float | None:
    """A column without a unit takes a currency sign, which workbooks and Parquet files do not keep."""
    if not (found := quantity(text, decimal_comma)):
        return None
    return found[0] if found[1] in ("", unit) or (not unit and re.fullmatch(_CURRENCY, found[1])) else None


def iso_date(days_since_1970: float) -> str:
    """A zone or rounding can take a moment past the calendar's years. It is then shown at their end."""
    milliseconds = min(max(round(days_since_1970 * 86_400_000), _FIRST_MILLISECOND), _LAST_MILLISECOND)
    moment = dates.EPOCH + timedelta(milliseconds=milliseconds)
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def clock_time(seconds: float) -> str:
    """Such as 09:30:00, or 36:15:00.5 for a duration."""
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60_000_000)
    text = f"{'-' if seconds < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{microseconds / 1e6:09.6f}"
    return text.rstrip("0").removesuffix(".")


def is_number(text: str) -> bool:
    return any(quantity(text, decimal_comma) for decimal_comma in (False, True))


def is_value(text: str) -> bool:
    return is_number(text) or dates.is_date(text) or times.is_time(text)


def plain(value: float) -> float | int | None:
    """For JSON."""
    return (
        None if math.isnan(value) else int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)
    )
