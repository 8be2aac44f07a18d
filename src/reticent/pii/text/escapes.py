"""The edits that undo one layer of an encoding.

With `eager`, a step takes whatever could be an escape. Without, it takes only what encoders really write, and leaves
"phone=4155550171" and "name=ADAM" alone.
"""

import binascii
import html
import html.entities
import re
from collections.abc import Iterator

from reticent.pii.text.reading import Edit

INVISIBLE = (
    "\x00\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff"
)
# What holds an emoji together hides no word.
_UNSEEN = re.compile(rf"=\r?\n|[{INVISIBLE}](?<=[\w -~].)[{INVISIBLE}]*+")
_HEX = "[0-9A-Fa-f]"
_BACKSLASH = (
    rf"\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}|\\u{_HEX}{{4}}|\\U000{_HEX}{{5}}"
    r"|\\[bfnrt!-/:-@\[-`{-~]"
)
_ENTITY = rf"&(?:#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}}|[A-Za-z][A-Za-z0-9]{{1,31}});"
_LETTERS = dict(zip("bfnrt", "\b\f\n\r\t", strict=True))


def _utf8(mark: str) -> str:
    """One character, as the bytes that its first byte announces."""
    more = f"(?:{mark}[89abAB]{_HEX})"
    return f"{mark}(?:[0-7]{_HEX}|[cdCD]{_HEX}{more}|[eE]{_HEX}{more}{{2}}|[fF][0-4]{more}{{3}})"


BACKSLASHES = re.compile(_BACKSLASH)
ENTITIES = re.compile(_ENTITY)
_ESCAPES = re.compile("|".join([_BACKSLASH, _ENTITY, f"%u{_HEX}{{4}}", *map(_utf8, ("%", "=", r"\\x"))]))
_SINGLE_BYTE = re.compile(rf"(?:%|=|\\x)([89a-fA-F]{_HEX})")
_RARE = re.compile(
    rf"&#?\w{{2,8}}|\\u\{{(?P<braced>{_HEX}{{1,5}})\}}|(?P<octal>(?:\\[0-3][0-7]{{2}})++)"
    "|(?P<misread>(?:[Â-ÅÐÑ][\x80-\xbfŒœŠšŸŽžƒˆ˜–-›€™])++)"
)
_MARKS = re.compile(r"[%=]|\\x")
_QUOTED_PRINTABLE = re.compile(r"=[C-E][0-9A-F]=[89AB][0-9A-F]|=3D|\S=\r?\n|=20\r?\n")
_ENCODED_WORD = re.compile(r"=\?([\w-]{1,30})\?([QqBb])\?([^\s?]{1,2000})\?=(?:\s{1,9}(?==\?))?")
_IN_ENCODED_WORD = re.compile(rf"(?:={_HEX}{{2}})++|_")
_FORM_FIELD = re.compile(r"[\w%=.+()*~@-]++")
_SHOWS_A_FORM = re.compile(rf"\w=[^+=]*+\+|%{_HEX}{{2}}")
_PLUS = re.compile(r"(?<=[\w).])\+(?=[\w%(])")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|font|mark|span|strong|wbr)(?:\s[^<>]{0,300})?/?>", re.IGNORECASE)


def unseen(text: str, eager: bool) -> Iterator[Edit]:
    """Invisible characters, and the soft line breaks of quoted-printable. Either may stand inside an escape."""
    return ((*found.span(), "") for found in _UNSEEN.finditer(text))


def encoded_words(text: str, eager: bool) -> Iterator[Edit]:
    """The "=?UTF-8?Q?J=C3=BCrgen_Roth?=" of a mail's header, which names its own character set."""
    for word in _ENCODED_WORD.finditer(text):
        try:
            if word[2] in "Bb":
                yield *word.span(), binascii.a2b_base64(word[3] + "==").decode(word[1], "replace")
                continue
            inner = [
                (*run.span(), binascii.a2b_qp(run[0], header=True).decode(word[1], "replace"))
                for run in _IN_ENCODED_WORD.finditer(text, *word.span(3))
            ]
        except (LookupError, ValueError):
            continue
        yield from ((word.start(), word.start(3), ""), *inner, (word.end(3), word.end(), ""))


def pluses(text: str, eager: bool) -> Iterator[Edit]:
    """The spaces of a web form: "name=Ada+Roy"."""
    for field in _FORM_FIELD.finditer(text) if "+" in text else ():
        if "+" in field[0] and "@" not in field[0] and (eager or _SHOWS_A_FORM.search(field[0])):
            yield from ((*plus.span(), " ") for plus in _PLUS.finditer(text, *field.span()))


def unescaped(text: str, pattern: re.Pattern[str]) -> Iterator[Edit]:
    """Each escape of one kind, for a text that is known to be written in it."""
    return ((*found.span(), _meaning(found[0]) or found[0]) for found in pattern.finditer(text))


def escapes(text: str, eager: bool) -> Iterator[Edit]:
    """Backslash escapes, HTML entities, and UTF-8 in percent or quoted-printable escapes."""
    is_mail = None
    for found in _ESCAPES.finditer(text):
        escape, meaning = found[0], _meaning(found[0])
        if meaning and not eager and escape[0] in "%=" and meaning.isascii():
            is_mail = bool(_QUOTED_PRINTABLE.search(text)) if is_mail is None else is_mail
            in_a_number = escape[0] == "=" and not is_mail and not text[found.end() : found.end() + 1].isalpha()
            if meaning.isalnum() or in_a_number or not (meaning.isprintable() or meaning.isspace()):
                continue
        if meaning:
            yield *found.span(), meaning


def single_bytes(text: str, eager: bool) -> Iterator[Edit]:
    """Escaped bytes that are no UTF-8, as older Western systems write them: "M%FCller"."""
    for found in _SINGLE_BYTE.finditer(text):
        after, letter = text[found.end() : found.end() + 1], bytes.fromhex(found[1]).decode("cp1252", "ignore")
        usual = not (after.isupper() or after.isdecimal()) and (found[0][0] == "\\" or found[1].isupper())
        if letter and (eager or usual):
            yield *found.span(), letter


def rare_escapes(text: str, eager: bool) -> Iterator[Edit]:
    """Entities without their semicolon, octal and braced escapes, and UTF-8 that was read as Western: "MÃ¼ller"."""
    for found in _RARE.finditer(text) if eager else ():
        if found["braced"]:
            meaning = int(found["braced"], 16).to_bytes(4).decode("utf-32-be", "ignore")
        elif found["octal"]:
            data = bytes(int(byte, 8) for byte in found[0].split("\\")[1:])
            meaning = data.decode("utf-8", "ignore") if len(data) > 1 else data.decode("latin-1")
        elif found["misread"]:
            data = b"".join(
                char.encode("cp1252" if char > "\xff" else "latin-1", "ignore") for char in found[0]
            )
            meaning = data.decode("utf-8", "ignore")
        else:
            meaning = html.unescape(found[0])
        if meaning and meaning != found[0]:
            yield *found.span(), meaning


def inline_tags(text: str, eager: bool) -> Iterator[Edit]:
    """Tags that may stand inside a value: "<b>617</b>-555-0124"."""
    return ((*found.span(), "") for found in (_INLINE_TAG.finditer(text) if eager else ()))


def _meaning(escape: str) -> str:
    """Nothing for what is no character, such as half a surrogate pair."""
    if escape[0] == "&":
        return html.unescape(escape) if escape[1] == "#" else html.entities.html5.get(escape[1:], "")
    if len(escape) == 2:
        return _LETTERS.get(escape[1], escape[1])
    if escape[1] == "U":
        return bytes.fromhex(escape[2:]).decode("utf-32-be", "ignore")
    if escape[1] == "u":
        return bytes.fromhex(escape[2:6] + escape[8:]).decode("utf-16-be", "ignore")
    return bytes.fromhex(_MARKS.sub("", escape)).decode("utf-8", "ignore")
