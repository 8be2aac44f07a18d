"""What has a shape of its own: addresses on the net, keys, and numbers. Every repetition is bounded."""

import ipaddress
import re
from collections.abc import Iterator

import phonenumbers
from stdnum import iban, luhn
from stdnum.es import dni, nie
from stdnum.it import codicefiscale
from stdnum.se import personnummer

from reticent.pii.detection.rules.scan import Scan
from reticent.pii.text.dates import find_dates
from reticent.records import Span

_EMAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]{1,64}+ ?[@＠][\w-]{1,63}+(?:\.[\w-]{1,63}+){1,6}")
_URL = re.compile(
    r"(?<![\w@.-])(?:(?:https?://|ftp://|www\.)[^\s<>\"]{2,2000}"
    r"|(?:[a-z0-9-]{2,63}+\.){1,4}(?:com|org|net|edu|gov|info|biz|io|uk|de|fr|nl|ch|eu)\b(?:/[^\s<>\"]{0,500})?)",
    re.IGNORECASE,
)
_IP = re.compile(
    r"(?<![\w.:])(?:\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|[0-9a-fA-F]{0,4}(?::[0-9a-fA-F]{0,4}){3,7}(?!\w))"
)
_KEY = re.compile(
    r"(?<![\w-])(?:(?:sk|pk|rk|ghp|gho|hf|xox[abp]|glpat)[-_][\w-]{16,200}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}"
    r"|eyJ[\w-]{8,2000}+\.[\w-]{8,4000}+\.[\w-]{8,2000})"
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=]{0,8000}+(?:-----END [A-Z ]{0,40}-----)?"
)
_IBAN = re.compile(r"(?<!\w)[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Za-z0-9]{1,3})?(?!\w)")
_CODE = re.compile(r"(?<![\w/-])[^\W_]{1,64}+(?:[-/_][^\W_]{1,32}+){0,6}")
_NUMBER = re.compile(
    r"(?<![\w+])(?<!\d[.,])\+?\(?\+?\d{1,19}+(?:(?:\) ?| ?\(|[ \u00a0.\u2010-\u2013-]| ?[/-] ?)\d{1,12}+){0,7}"
    r"(?: ?(?:x|ext\.?) ?\d{1,6})?(?!\w)"
)
_THOUSANDS = re.compile(r"\d{1,3}(?:\.\d{3})+|\d{1,3}(?: \d{3})* 000|\d+000|\d+\.\d{1,4}")
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]|001-)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?!\d).*|\d{3}-\d{4}")
_SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
_CASE = re.compile(r"\d{4,6}/\d\d(?:\d\d)?|(?:19|20)\d\d/\d{3,6}")
_AMOUNT = r"\d{1,12}+(?:[.,\u00a0]\d{3}){0,5}(?:[.,]\d\d?)?(?: (?:million|billion))?"
_MONEY = re.compile(rf"[$£€¥] ?{_AMOUNT}|(?<![\w.,]){_AMOUNT} ?[€£]")
_WHOLE_AMOUNT = re.compile(rf"(?<![\w.,]){_AMOUNT}")


def on_the_net(scan: Scan) -> Iterator[Span]:
    """Email, web and IP addresses, and keys."""
    text = scan.text
    if "@" in text or "＠" in text:
        yield from (Span(*found.span(), "email", score=1.0) for found in _EMAIL.finditer(text))
    for found in _URL.finditer(text):
        yield Span(found.start(), found.start() + len(found[0].rstrip(".,;:!?)]'")), "url", score=0.9)
    for found in _IP.finditer(text):
        try:
            ipaddress.ip_address(found[0])
        except ValueError:
            if found[0].count(":") != 5:  # A hardware address has six groups.
                continue
        yield Span(*found.span(), "url", score=0.9)
    for pattern in (_KEY, _PRIVATE_KEY):
        yield from (Span(*found.span(), "secret", score=0.95) for found in pattern.finditer(text))


def accounts(scan: Scan) -> Iterator[Span]:
    """IBANs. One whose checksum fails is a mistyped one, unless it is mostly letters."""
    for found in _IBAN.finditer(scan.text):
        groups = found[0].split(" ")
        whole = (" ".join(groups[:n]) for n in range(len(groups), 0, -1))
        if valid := next((each for each in whole if iban.is_valid(each, check_country=False)), None):
            yield Span(found.start(), found.start() + len(valid), "account", score=1.0)
        elif sum(map(str.isdecimal, found[0])) >= 12:
            yield Span(*found.span(), "account", score=0.6)


def _is_measure(scan: Scan, end: int) -> bool:
    after = scan.words.after(end)
    unit = (
        scan.listed("units", after)
        and scan.gap(after) in ("", " ", "/")
        and scan.key(after) not in ("over", "out")
    )
    return unit or scan.text[end : end + 2].lstrip()[:1] in ("%", "€")


def codes(scan: Scan) -> Iterator[Span]:
    """Letters mixed with many digits, as in "AB-123456"."""
    for found in _CODE.finditer(scan.text):
        code = found[0]
        if len(code) < 6 or code.isalpha() or not (letters := sum(map(str.isalpha, code))):
            continue
        digits = sum(map(str.isdecimal, code))
        if digits >= 5 and any(number.is_valid(code) for number in (dni, nie, codicefiscale)):
            yield Span(*found.span(), "id", score=1.0)
        elif len(code) >= 24 and digits >= 3 and letters >= 6 and code.isalnum():
            yield Span(*found.span(), "secret", score=0.6)
        elif digits >= 5 and re.search(r"\d{4}", code) and (code.isupper() or code[0].isalpha()):
            first, stop = scan.words.after(found.start()), scan.words.after(found.end())
            if not any(scan.listed("units", at) and at > first for at in range(first, stop)) or digits > 6:
                yield Span(*found.span(), "id", score=0.6)


def _kind_of_number(number: str, region: str) -> tuple[str, float] | None:
    digits = re.sub(r"\D", "", number)
    groups = re.findall(r"\d+", number)
    if _CASE.fullmatch(number):
        return "id", 0.7
    if len(digits) < 6 or _THOUSANDS.fullmatch(number):
        return None
    if 12 <= len(digits) <= 19 and "+" not in number and luhn.is_valid(digits):
        return "account", 1.0
    if _SOCIAL_SECURITY.fullmatch(number) or (len(groups) == 2 and personnummer.is_valid(number)):
        return "id", 0.95
    if 7 <= len(digits) <= 20:
        marked = "+" in number or "(" in number or (digits[0] == "0" and len(digits) > 7 and len(groups) > 1)
        if marked or _NORTH_AMERICAN.fullmatch(number):
            return "phone", 0.85
        if len(digits) >= 9 and phonenumbers.is_possible_number_string(number, region) and len(groups) > 1:
            return "phone", 0.6
    long_group = max(map(len, groups))
    return (
        ("id", 0.5) if long_group >= 6 or (len(digits) >= 9 and long_group >= 4 and "." not in number) else None
    )


def numbers(scan: Scan) -> Iterator[Span]:
    """Phone, card, case and record numbers."""
    region = (scan.language.pack.locale or "en_US")[-2:]
    text = list(scan.text)
    for mention in find_dates(scan.words, scan.language):
        start, end = scan.words.offsets(mention.first, mention.stop)
        if " " not in scan.text[start:end] and any(mention.slots) and None not in mention.readings[0]:
            text[start:end] = "#" * (end - start)
    for found in _NUMBER.finditer("".join(text)):
        start = found.start() + (found[0][0] == "(" and ")" not in found[0])
        kind = _kind_of_number(scan.text[start : found.end()], region)
        if kind and (kind[1] > 0.8 or not _is_measure(scan, found.end())):
            yield Span(start, found.end(), kind[0], score=kind[1])


def amounts(scan: Scan) -> Iterator[Span]:
    """Sums of money, by which a claim or a salary can be recognized."""
    from babel.numbers import is_currency

    def is_code(at: int) -> bool:
        code = scan.word(at)
        return (
            len(code) == 3 and code.isupper() and not scan.listed("institution_words", at) and is_currency(code)
        )

    yield from (Span(*found.span(), "other", score=0.5) for found in _MONEY.finditer(scan.text))
    for found in _WHOLE_AMOUNT.finditer(scan.text):
        first, stop = scan.words.after(found.start()), scan.words.after(found.end())
        unit = stop + scan.listed("nationalities", stop)
        if is_code(first - 1) and len(found[0]) > 2 and scan.gap(first) == " ":
            yield scan.found(first - 1, stop, "other", 0.5)
        elif (length := scan.length_at("currencies", unit) or is_code(unit)) and scan.gap(stop) == " ":
            end = unit + length
            yield scan.found(first, end + (is_code(end) and scan.gap(end) == " ("), "other", 0.5)
