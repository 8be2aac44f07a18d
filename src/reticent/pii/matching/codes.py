"""Finding phone, account and record numbers, however their characters are grouped."""

import re
from collections.abc import Iterator

from reticent.pii.text.words import Words

_GROUPING = re.compile(r"[^\S\n]{0,2}[()]?[^\S\n]?[\-\u2010-\u2015\u2212－/_]?[^\S\n]?[()]?|[.:·]")
_EXTENSION = re.compile(r"\s*(?:x|ext\.?|extension)\s*\d{1,6}$", re.IGNORECASE)
_SHORTEST = 5  # Shorter codes match only as they are grouped in the value: "1 2" is not 12.
_LONGEST = 64
_SHORTEST_PHONE = 7
_LONGEST_DIALLING_PREFIX = 6


def national_number(phone: str) -> str:
    """A phone's digits without its country code, trunk prefix and extension."""
    phone = _EXTENSION.sub("", phone)
    digits = "".join(key for key in Words(phone).keys if key.isdecimal())
    if "+" in phone or "＋" in phone or digits.startswith("00"):
        from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

        digits = digits.lstrip("0")
        codes = (n for n in (1, 2, 3) if digits[:n] and int(digits[:n]) in COUNTRY_CODE_TO_REGION_CODE)
        digits = digits[next(codes, 0) :]
    elif len(digits) == 11 and digits.startswith("1"):
        digits = digits[1:]
    return digits.lstrip("0")


class CodeIndex:
    """Codes by their characters. Leading zeros do not count, since spreadsheets drop them."""

    def __init__(self) -> None:
        self._codes: dict[str, list[int]] = {}
        self._phones: dict[str, list[int]] = {}
        self._longest = 0

    def add(self, kind: str, value: Words, owner: int) -> None:
        """Index one value."""
        code = "".join(value.keys)
        digits = "".join(key for key in value.keys if key.isdecimal())
        forms = [code]
        # "MRN-1015952" is also given away by its number alone.
        if len(digits) >= 6 and code.endswith(digits) and code != digits:
            forms.append(digits)
        for form in forms:
            if len(form.lstrip("0")) >= 3 and len(form) <= _LONGEST:
                self._codes.setdefault(form.lstrip("0"), []).append(owner)
                self._longest = max(self._longest, len(form) + 2 * _LONGEST_DIALLING_PREFIX)
        if kind == "phone" and _SHORTEST_PHONE <= len(number := national_number(value.text)) <= _LONGEST:
            self._phones.setdefault(number, []).append(owner)

    def find(self, words: Words) -> Iterator[tuple[int, int, int]]:
        """Every (first word, stop word, owner)."""
        if not self._codes:
            return
        keys = words.keys
        for first in sorted({index - back for index in words.numbers for back in (0, 1, 2) if index >= back}):
            code = ""
            for stop in range(first + 1, len(keys) + 1):
                code += keys[stop - 1]
                if len(code) > self._longest:
                    break
                owners = self._owners(code)
                if owners and (len(code) >= _SHORTEST or stop == first + 1):
                    if not all(_GROUPING.fullmatch(words.gap(index)) for index in range(first + 1, stop)):
                        break
                    yield from ((first, stop, owner) for owner in owners)

    def _owners(self, code: str) -> list[int]:
        owners = self._codes.get(code.lstrip("0"), [])
        if self._phones and len(code) >= _SHORTEST_PHONE and code.isdecimal():
            for skipped in range(_LONGEST_DIALLING_PREFIX + 1):
                if code[skipped:] in self._phones and _is_dialling_prefix(code[:skipped]):
                    return owners + self._phones[code[skipped:]]
        return owners


def _is_dialling_prefix(digits: str) -> bool:
    """Whether digits can stand before a national number: 0, 49, 0049 or 49 (0)."""
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

    code = digits.lstrip("0")
    forms = (code, code.removesuffix("0"))
    return not code or any(int(form) in COUNTRY_CODE_TO_REGION_CODE for form in forms)
