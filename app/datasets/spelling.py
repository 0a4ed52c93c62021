"""What one cell's text means. Uploads, test files and predictions all read cells through here."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from dateutil import parser

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EPOCH_IN_SPREADSHEETS = 25_569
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
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ].*)?")
_TIME = r"(?:,?[ T](?P<time>[0-9]{1,2}:[0-9:.]+ ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[+-][0-9:]{2,5})?))?"
_YEAR_FIRST = re.compile(
    rf"([12][0-9]{{3}})(?:[/-](0[1-9]|1[0-2])|[./-]([0-9]{{1,2}})[./-]([0-9]{{1,2}})){_TIME}"
)
# With points and a short year, only 01.02.24 is a date: 1.2.24 is a version.
_YEAR_LAST = re.compile(
    rf"(?![0-9]\.[0-9]+\.[0-9]{{2}}$|[0-9]+\.[0-9]\.[0-9]{{2}}$)"
    rf"([0-9]{{1,2}})[./-] ?([0-9]{{1,2}})[./-] ?([0-9]{{4}}|[0-9]{{2}}){_TIME}"
)
_MONTH, _DAY = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?", r"[0-9]{1,2}(?:st|nd|rd|th)?"
_NAMED_MONTH = re.compile(
    rf"(?:[a-z]+,? )?(?:(?:{_DAY}[ ./-]*{_MONTH}|{_MONTH}[ -]{_DAY}\b)[ ,/-]*(?:[0-9]{{2}}){{1,2}}"
    rf"|{_MONTH}[ -][0-9]{{4}}){_TIME}",
    re.IGNORECASE,
)
LONGEST_VALUE = 64


def tidy(text: str) -> str:
    """Without padding, invisible marks or single quotes around it, and with accents in one form."""
    text = text.replace("\0", "").strip().strip("\ufeff\u200b")
    if len(text) > 1 and text[0] == text[-1] == "'":
        text = text[1:-1].strip()
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """The same for texts that differ only in letter case, letter width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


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
    found = quantity(text, decimal_comma)
    return found[0] if found and found[1] in ("", unit) else None


def days(text: str, day_first: bool) -> float | None:
    """Since 1970. A time without a zone is in UTC."""
    try:
        if len(text) > LONGEST_VALUE or (moment := _moment(text, day_first)) is None:
            return None
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(days=1)
    except (ValueError, OverflowError):
        return None


def numbered_days(text: str, day_first: bool) -> float | None:
    """Also 20240131, and a spreadsheet's serial number such as 45322."""
    if re.fullmatch(r"[0-9]{8}", text):
        return days(f"{text[:4]}-{text[4:6]}-{text[6:]}", day_first)
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
        return float(text) - EPOCH_IN_SPREADSHEETS
    return days(text, day_first)


def _moment(text: str, day_first: bool) -> datetime | None:
    if _ISO_DATE.fullmatch(text):
        return _at(datetime.fromisoformat(text[:10]), text[11:])
    if found := _YEAR_FIRST.fullmatch(text):
        return _at(datetime(int(found[1]), int(found[2] or found[3]), int(found[4] or 1)), found["time"])
    if found := _YEAR_LAST.fullmatch(text):
        day, month = (found[1], found[2]) if day_first else (found[2], found[1])
        year = int(found[3]) if len(found[3]) == 4 else datetime.strptime(found[3], "%y").year
        return _at(datetime(year, int(month), int(day)), found["time"])
    if _NAMED_MONTH.fullmatch(text):
        return parser.parse(text, default=datetime(1970, 1, 1))
    return None


def _at(day: datetime, time: str | None) -> datetime:
    if not time:
        return day
    try:
        return datetime.fromisoformat(f"{day.date()}T{time}")
    except ValueError:  # dateutil also knows "9:05 PM", but is fifty times slower.
        return parser.parse(time, default=day)


def iso_date(days_since_1970: float) -> str:
    moment = EPOCH + timedelta(milliseconds=round(days_since_1970 * 86_400_000))
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def is_number(text: str) -> bool:
    return any(quantity(text, decimal_comma) for decimal_comma in (False, True))


def is_date(text: str) -> bool:
    return any(days(text, day_first) is not None for day_first in (False, True))


def is_value(text: str) -> bool:
    return is_number(text) or is_date(text)


def plain(value: float) -> float | int | None:
    """For JSON."""
    return (
        None if math.isnan(value) else int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)
    )
