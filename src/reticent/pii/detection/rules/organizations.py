"""Hospitals, companies and their like."""

from collections.abc import Iterator

from reticent.pii.detection.rules.places import MOST_WORDS, is_generic, is_joiner, is_proper, name_start
from reticent.pii.detection.rules.scan import WITHIN_NAME, Scan
from reticent.records import Span


def _organization_end(scan: Scan, first: int) -> int:
    stop = at = first
    most = 4 if scan.language.pack.capital_nouns else MOST_WORDS
    while at < first + most:
        abbreviated = scan.gap(at) in (". ", ".-") and (
            scan.listed("titles", at - 1) or len(scan.key(at - 1)) <= 2
        )
        if not (scan.gap(at) in WITHIN_NAME or abbreviated or scan.gap(at) in (' "', " «", " “", " & ")):
            break
        if (scan.listed("street_before", at) and not is_joiner(scan, at - 1)) or "@" in scan.gap(at + 1):
            break
        # A hospital may be named after a day.
        day = len(scan.key(at)) <= 2 and scan.number(at) and scan.key(at + 2) in scan.language.months
        if scan.capital(at) and (is_proper(scan, at) or scan.listed("institution_words", at)):
            stop = at + 1
        elif not scan.listed("organization_joiners", at) and not day:
            break
        at += 1
    return stop


def organizations(scan: Scan) -> Iterator[Span]:
    """A word such as "Hospital" or "GmbH", with the capitalized words around it."""
    heads = dict(scan.each("organization_words"))
    compounds = {at: at + 1 for at in scan.capitals if scan.ends_as("organization_endings", at)}
    for head, after in (compounds | heads).items():
        if scan.capital(head) and not scan.words.caseless and not scan.is_label(after - 1):
            first = head
            if not scan.language.pack.head_first:
                first = name_start(scan, head, 4)
                first += first < head and scan.starts_sentence(first) and scan.everyday(first)
            stop = _organization_end(scan, after)
            if not (is_generic(scan, first, head) and is_generic(scan, after, stop)):
                yield scan.found(first, stop, "organization", 0.75)
