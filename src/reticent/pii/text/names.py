"""The parts of a person's name, and when one of them alone counts as that name."""

from reticent.pii.text.language import Language
from reticent.pii.text.words import Keys, Words, is_unspaced


def core(words: Words, language: Language) -> range:
    """The words of a name without its titles and suffixes. A name never shrinks to nothing."""
    first, stop = 0, len(words)
    while first < stop - 1 and words.keys[first] in language.phrases("titles"):
        first += 1
    while stop - 1 > first and words.keys[stop - 1] in language.phrases("name_suffixes"):
        stop -= 1
    return range(first, stop)


def without_title(name: str, language: Language) -> int:
    """The offset at which a name goes on after its titles."""
    words = Words(name)
    first = core(words, language).start
    return words.places[first][0] if first else 0


def parts(words: Words, language: Language) -> list[range]:
    """The distinctive parts of a name: no title, initial or particle."""
    found: list[range] = []
    for index in core(words, language):
        key = words.keys[index]
        if is_unspaced(key):
            if found and found[-1].stop == index and not words.gap(index):
                found[-1] = range(found[-1].start, index + 1)
            else:
                found.append(range(index, index + 1))
        elif len(key) > 1 and not key.isdecimal() and not _is_particle(words, index, language):
            found.append(range(index, index + 1))
    if len(found) == 1 and len(found[0]) > 3:
        # Written without a space, a Japanese name most often has two characters for the family.
        return [found[0][:2], found[0][2:]]
    return [part for part in found if len(part) > 1 or not is_unspaced(words.keys[part.start])]


def _is_particle(words: Words, index: int, language: Language) -> bool:
    """In "Al Roy" and "Della Reese", what looks like a particle is the given name."""
    if words.keys[index] not in language.phrases("particles"):
        return False
    return not (index == 0 and len(words) == 2 and words.word(0).istitle() and words.gap(1) == " ")


def is_filler(key: str, language: Language) -> bool:
    """Whether a word may stand between two parts of one name."""
    return (len(key) == 1 and key.isascii() and key.isalpha()) or key in language.phrases("particles")


def is_ordinary(keys: Keys, language: Language) -> bool:
    """Whether a name is also an everyday word."""
    if len(keys) > 1 or is_unspaced(keys[0]):
        return False
    return len(keys[0]) <= 2 or keys[0] in language.phrases("ordinary_names")


def used_as_name(words: Words, index: int, language: Language) -> bool:
    """Whether a word has its capital or a title. In a text without case, a greeting does too."""
    word = words.word(index)
    if word[0].isupper() and not (word.isupper() and words.caseless):
        return True
    if len(words) == 1 or (words.key(index - 1) in language.phrases("titles") and len(words.gap(index)) <= 3):
        return True
    return bool(language.phrases("name_cues").length_before(words.keys, index)) and words.caseless
