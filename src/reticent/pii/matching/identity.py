"""Record ids that are safe to put in results."""

from reticent.pii.text.decoding import plain
from reticent.pii.text.words import Words
from reticent.records import Record
from reticent.seeds import derive


def shown_id(record: Record) -> str:
    """A record's id, unless it spells its person's name or email, as the name of a text file may."""
    id_words = {key for key in plain(record.id).keys if len(key) > 2 and key.isalpha()}
    if not id_words:
        return record.id
    values = [record.value(span) for span in record.spans if span.kind in ("name", "email")]
    values += [known.value for known in record.known if known.kind in ("name", "email")]
    for value in values:
        own = {key for key in Words(plain(value).text.split("@")[0]).keys if len(key) > 2 and key.isalpha()}
        if not id_words.isdisjoint(own):
            # The text salts the hash, so that a list of names cannot undo it.
            return f"hidden-{derive(record.id, record.text):016x}"
    return record.id
