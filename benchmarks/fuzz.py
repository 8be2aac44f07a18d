"""Fuzz one of Reticent's own parsers. It needs `pip install atheris`.

Usage: python -m benchmarks.fuzz brat|spans|dates -max_total_time=600
"""

import datetime
import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["reticent"]):
    from benchmarks.common import read
    from reticent.errors import InputError
    from reticent.pii.matching.locate import locate
    from reticent.pii.replacement.scrub import scrub_record
    from reticent.pii.text.dates import find_dates, respell
    from reticent.pii.text.language import language, supported
    from reticent.pii.text.words import Words
    from reticent.records import Record, Span
    from reticent.tables.write import record_row

TEXT = "\ufeffAda 😀 Roy\r\nsaw İß on 3.4.2019"
SEPARATORS = [*"\t\n ;.,/-'#:", "\r\n", "\u00ad", "\u200b", "é", "😀"]
NUMBERS = [
    "0",
    "1",
    "3",
    "4",
    "9",
    "00",
    "12",
    "29",
    "31",
    "99",
    "1800",
    "2019",
    "9999",
    "20190403",
    "00000101",
    "٣",
    "²",
    "３",
    "9" * 5000,
]


def text_of(data, words):
    """Mostly a parser's own words, so that the fuzzer gets past its first check."""
    choices = [*words, *NUMBERS, *SEPARATORS]
    picks = (data.ConsumeIntInRange(0, len(choices)) for _ in range(data.ConsumeIntInRange(0, 24)))
    return "".join(
        choices[pick] if pick < len(choices) else data.ConsumeUnicodeNoSurrogates(2) for pick in picks
    )


def sound(records):
    for record in records:
        assert all(0 <= span.start < span.end <= len(record.content(span.field)) for span in record.spans)
        (again,) = read([record_row(locate(record))])
        assert again.text == record.text


def brat(data, folder=tempfile.TemporaryDirectory()):  # noqa: B008
    Path(folder.name, "a.txt").write_bytes(TEXT.encode())
    lines = text_of(data, ["T1\tPERSON ", "T2\tDATE ", "R1\t", "1 4\tAda", "1 4;7 10\tAda Roy", "Ada", "Roy"])
    Path(folder.name, "a.ann").write_bytes(lines.encode() + data.ConsumeBytes(2))
    sound(read(folder.name))


def spans(data):
    odd = [
        None,
        True,
        -1,
        0,
        1,
        4,
        10,
        2.0,
        2.5,
        float("nan"),
        float("inf"),
        10**400,
        [],
        {},
        "name",
        "target",
        "input",
        "messages.0",
        "Ada",
    ]
    keys = ["start", "end", "kind", "field", "text", "entity", "identifier", "score", "label", "detector"]

    def span():
        changes = (
            (data.PickValueInList(keys), data.PickValueInList([*odd, text_of(data, ["messages."])]))
            for _ in range(data.ConsumeIntInRange(0, 3))
        )
        return {"start": 1, "end": 4, "kind": "name"} | dict(changes)

    content = data.PickValueInList(
        [
            {"text": TEXT, "target": "Ada"},
            {"instruction": "", "input": TEXT},
            {"messages": [{"role": "user", "content": TEXT}]},
            {"messages": []},
        ]
    )
    cell = (
        [span(), span()]
        if data.ConsumeBool()
        else text_of(data, ['[{"start":', '"end":', '"kind":"name"}]', "[", "{", "}", "]"])
    )
    sound(read([content | {"spans": cell}]))


def dates(data):
    code = data.PickValueInList(list(supported()))
    words = Words(
        text_of(
            data,
            [
                "April",
                "may",
                "März",
                "févr",
                "de",
                "of",
                "the",
                "th",
                "er",
                "twenty",
                "first",
                "年",
                "月",
                "日",
            ],
        )
    )
    for mention in find_dates(words, language(code)):
        assert 0 <= mention.first < mention.stop <= len(words)
        assert all(reading.complete() for reading in mention.readings)
        assert respell(words, mention, datetime.date(2001, 2, 13), language(code))
    if words.text.strip():
        scrub_record(
            locate(Record("r", words.text, language=code, spans=(Span(0, len(words.text), "date"),))),
            "surrogate",
        )


def main():
    logging.disable()
    target = {"brat": brat, "spans": spans, "dates": dates}[sys.argv.pop(1)]

    def one(raw):
        with suppress(InputError):
            target(atheris.FuzzedDataProvider(raw))

    atheris.Setup(sys.argv, one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
