"""Gretel's multilingual finance corpus, filtered as Szep et al. describe in their appendix B.1."""

import re
from dataclasses import replace

from reticent.errors import InputError
from reticent.records import Record
from reticent.tables.ids import public_id

COLUMNS = {"text_column": "generated_text", "target_column": "document_type", "id_column": "none"}
_RIGID = frozenset({"csv", "edi", "swift message", "fix protocol", "bai format", "xbrl", "fpml", "mt940"})
_LEAST_QUALITY, _SHORTEST_SPAN = 90, 3
_LABELS = frozenset(
    """account_pin api_key bank_routing_number bban company credit_card_number credit_card_security_code customer_id
    date_of_birth driver_license_number email employee_id first_name ipv4 ipv6 iban last_name name passport_number
    password ssn phone_number street_address user_name swift_bic_code""".split()  # noqa: SIM905
)
_BOILERPLATE = re.compile(
    r"(?:synthetically|machine|artificially|ai)[ -]generated|cannot generate|sure, here(?:['’]s| iss?) an example"
    r"|this is a (?:synthetic|generated)|generated (?:by ai|using)|fictionalized by ai"
    r"|i['’]m an? (?:ai|language model|llm)\b",
    re.IGNORECASE,
)


def reason_to_drop(record: Record) -> str | None:
    """Why the recipe leaves a record out, if it does."""
    try:
        quality = float(record.extra["quality_score"])
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"Record {public_id(record)} has no number in 'quality_score'. Is this Gretel's finance corpus?"
        ) from None
    if (record.target or "").lower() in _RIGID:
        return "rigid_class"
    return (
        "low_quality"
        if quality < _LEAST_QUALITY
        else "boilerplate"
        if _BOILERPLATE.search(record.text)
        else None
    )


def kept_spans(record: Record) -> Record:
    """The record with its spans in order, without the short ones and those of other labels."""
    spans = (s for s in record.spans if (s.label or s.kind) in _LABELS and s.end - s.start >= _SHORTEST_SPAN)
    return replace(record, spans=tuple(sorted(spans, key=lambda span: span.start)), extra={})
