"""FHIR resources as records: each one's free text, with what its Patient resource says as known values."""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from reticent.console import count
from reticent.errors import InputError
from reticent.tables.cells import BadRowError, RawRow, leaves
from reticent.tables.documents import Document, html_text, read_attachment
from reticent.tables.options import TableOptions
from reticent.tables.reading import Reading

_PROSE_KEYS = frozenset(
    {"conclusion", "contentString", "valueString", "valueMarkdown", "comment", "description"}
)
_PEOPLE = ("Patient", "RelatedPerson", "Practitioner")
_CONTACTS = {"email": "email", "url": "url"}


def is_fhir(row: Any) -> bool:
    """Whether a JSON value is a resource or a bundle of them."""
    return isinstance(row, Mapping) and isinstance(row.get("resourceType"), str)


def fhir_rows(
    given: Iterable[tuple[str, Any]], source: str, options: TableOptions, reading: Reading
) -> Iterator[tuple[str, RawRow]]:
    """A row for each resource with text. Resources refer to each other in any order, so all are held."""
    resources = [each for place, row in given for each in _resources(place, row, None, source)]
    index: dict[str, RawRow] = {}
    for _, url, resource in resources:
        if url or resource.get("id"):
            index |= dict.fromkeys((url or "", f"{resource['resourceType']}/{resource.get('id')}"), resource)
    index.pop("", None)
    names: set[str] = set()
    silent = 0
    for number, (place, _, resource) in enumerate(resources, 1):
        if resource["resourceType"] in (*_PEOPLE, "Binary"):
            continue
        try:
            read = list(_documents(resource, index, options))
        except BadRowError as error:
            raise InputError(f"{source}, {place}: in an attachment, {error}.") from None
        text = "\n\n".join(dict.fromkeys(each.text for each in read if each and each.text.strip()))
        if not all(each and each.whole for each in read):
            reading.partly_read.add(place)
        elif not text:
            silent += 1
            continue
        name = f"{resource['resourceType']}/{resource.get('id', number)}"
        name += f"-{number}" if name in names else ""  # Each bundle may count from 1.
        names.add(name)
        yield (
            place,
            {"id": name, "text": text, "language": resource.get("language"), **_person(resource, index)},
        )
    if not names:
        raise InputError(f"{source}: none of its FHIR resources has a note, a narrative or an attachment.")
    if silent:
        reading.warnings.append(f"{count(silent, 'FHIR resource')} without free text left out.")


def _resources(place: str, row: Any, url: Any, source: str) -> Iterator[tuple[str, str | None, RawRow]]:
    if not is_fhir(row):
        raise InputError(f"{source}, {place}: this is no FHIR resource, as the others are. Take it out.")
    if row["resourceType"] != "Bundle":
        yield place, url if isinstance(url, str) else None, row
        return
    for number, entry in enumerate(_objects(row.get("entry")), 1):
        if "resource" in entry:
            yield from _resources(f"{place}, entry {number}", entry["resource"], entry.get("fullUrl"), source)


def _objects(cell: Any) -> list[RawRow]:
    return [each for each in (cell if isinstance(cell, list) else [cell]) if isinstance(each, dict)]


def _resolved(reference: Any, index: Mapping[str, RawRow]) -> RawRow | None:
    tail = "/".join(str(reference).split("/_history")[0].split("/")[-2:])
    return index.get(str(reference)) or index.get(tail)


def _documents(node: RawRow, index: Mapping[str, RawRow], options: TableOptions) -> Iterator[Document | None]:
    """Every free text in a resource, and None for an attachment that cannot be read."""
    for key, cell in node.items():
        if isinstance(cell, str) and (key == "div" or key in _PROSE_KEYS):
            yield Document(html_text(cell) if key == "div" else cell)
        elif key == "note":
            yield from (Document(str(note["text"])) for note in _objects(cell) if note.get("text"))
        elif key in ("attachment", "presentedForm") or key.endswith("Attachment"):
            yield from (_attached(each, index, options) for each in _objects(cell))
        elif key not in ("extension", "meta"):
            for each in _objects(cell):
                yield from (
                    [_attached(each, index, options)]
                    if "contentType" in each
                    else _documents(each, index, options)
                )


def _attached(attachment: RawRow, index: Mapping[str, RawRow], options: TableOptions) -> Document | None:
    held = attachment if attachment.get("data") else _resolved(attachment.get("url"), index) or {}
    if not isinstance(held.get("data"), str):
        return None
    try:
        data = base64.b64decode(held["data"])
    except (binascii.Error, ValueError):
        raise BadRowError("the data is not base64. Export it again") from None
    stated = str(held.get("contentType") or "text/plain").lower()
    charset = re.search(r'charset="?([\w-]+)', stated)
    return read_attachment(data, stated.split(";")[0].strip(), charset[1] if charset else None, options)


def _person(resource: RawRow, index: Mapping[str, RawRow]) -> RawRow:
    """The columns `subject` and `known`."""
    link = next(iter(_objects(resource.get("subject") or resource.get("patient"))), {})
    reference = str(link.get("reference") or "")
    inside = [each for each in _objects(resource.get("contained")) if f"#{each.get('id')}" == reference]
    patient = inside[0] if inside else _resolved(reference, index) or {}
    values = [("name", link.get("display")), *_values(patient)]
    for author in (
        each for key in ("author", "performer", "authenticator") for each in _objects(resource.get(key))
    ):
        person = _resolved(author.get("reference"), index) or {}
        values += _values(person) if person.get("resourceType") in _PEOPLE else []
    subject = f"Patient/{patient['id']}" if patient.get("id") else reference
    known = [{"kind": kind, "value": value} for kind, value in values if value]
    return {"subject": None if inside else subject, "known": known}


def _values(person: RawRow) -> Iterator[tuple[str, Any]]:
    for name in _objects(person.get("name")):
        yield "name", " ".join(map(str, leaves([name.get("given"), name.get("family")]))) or name.get("text")
    for contact in _objects(person.get("telecom")):
        yield _CONTACTS.get(str(contact.get("system")), "phone"), contact.get("value")
    for address in _objects(person.get("address")):
        yield "address", ", ".join(map(str, leaves(address.get("line")))) or address.get("text")
        yield from (("location", address.get("city")), ("postcode", address.get("postalCode")))
    yield from (("id", each.get("value")) for each in _objects(person.get("identifier")))
    yield from (("date", person.get(key)) for key in ("birthDate", "deceasedDateTime"))
    for relative in _objects(person.get("contact")):
        yield from _values(relative)
