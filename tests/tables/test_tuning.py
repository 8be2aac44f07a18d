import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.tables.write import record_row
from tests.support import lines, read, values


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def call(arguments):
    return {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": arguments}}


# Each row has a different address in each place, and must be written back as it is.
A, B, C, D = (f"{each}@clinic.example" for each in ("ada", "bo", "cy", "di"))
ROWS = {
    "response": {"prompt": f"Ask {A}", "response": f"Tell {B}"},
    "output": {"prompt": f"Ask {A}", "output": f"Tell {B}"},
    "dolly": {"instruction": f"Ask {A}", "context": f"See {B}", "response": f"Tell {C}"},
    "orca": {"system_prompt": f"Be {A}", "question": f"Ask {B}", "response": f"Tell {C}"},
    "history": {
        "system": f"Be {A}",
        "history": [[f"Hi {B}", f"Ho {C}"]],
        "instruction": "Go",
        "input": "",
        "output": D,
    },
    "reasoning": {"prompt": f"Ask {A}", "reasoning": f"Maybe {B}", "completion": f"Tell {C}"},
    "preference": {"prompt": f"Ask {A}", "chosen": f"Tell {B}", "rejected": f"Tell {C}"},
    "preferred turns": {
        "prompt": [said("user", A)],
        "chosen": [said("assistant", B)],
        "rejected": [said("assistant", C)],
    },
    "preferred chats": {
        "chosen": [said("user", A), said("assistant", B)],
        "rejected": [said("user", A), said("assistant", C)],
    },
    "preferred texts": {"chosen": f"Human: {A} Assistant: {B}", "rejected": f"Human: {A} Assistant: {C}"},
    "system column": {"system": f"Be {A}", "messages": [said("user", B), said("assistant", C)]},
    "answer column": {"messages": [said("user", A)], "response": f"Tell {B}"},
    "tools": {
        "messages": [
            said("user", "Find her."),
            said("assistant", "", reasoning_content=f"Try {A}", tool_calls=[call(f'{{"who": "{B}"}}')]),
            said("tool", f"Found {C}", tool_call_id="c1"),
            said("assistant", "Here.", tool_calls=[call({"who": D})]),
        ]
    },
}


@pytest.mark.parametrize("name", ROWS)
def test_a_training_row_is_read_whole_and_written_back_as_it_was(tmp_path, name):
    row = ROWS[name]
    summary = reticent.detect([row], out=tmp_path / "a.jsonl", detector="rules")
    (written,) = lines(tmp_path / "a.jsonl")
    assert ({key: written[key] for key in row}, summary["warnings"]) == (row, [])
    assert set(written) - set(row) == {"id", "language", "spans"}
    learned = json.dumps({key: cell for key, cell in row.items() if key != "rejected"})
    assert sorted(values(read([written])[0], "email")) == [each for each in (A, B, C, D) if each in learned]


@pytest.mark.parametrize("name", ROWS)
def test_scrubbing_a_training_row_changes_only_its_values(tmp_path, name):
    reticent.scrub([ROWS[name]], out=tmp_path / "a.jsonl", detector="rules", with_="tag")
    (written,) = lines(tmp_path / "a.jsonl")
    expected, found = json.dumps(ROWS[name]), json.dumps({key: written[key] for key in ROWS[name]})
    for number, address in enumerate((A, B, C, D), 1):
        expected, found = expected.replace(address, "X"), found.replace(f"[EMAIL_{number}]", "X")
    assert found == expected


def test_the_name_of_the_answers_column_changes_nothing():
    records = [
        read([{"prompt": "Hi", name: " Ada"}])[0] for name in ("completion", "response", "answer", "chosen")
    ]
    assert all(record == records[0] and record.target == " Ada" for record in records)


def test_blocks_of_thinking_and_of_tools():
    asked = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "tool_use", "id": "1", "name": "f", "input": {"a": "Zoë"}},
    ]
    result = [{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "Bo"}]}]
    (record,) = read([{"messages": [said("assistant", asked), said("user", result)]}])
    assert (
        record.text
        == '<think>\nHm\n</think>\n\n<tool_call>\n{"name": "f", "arguments": {"a": "Zoë"}}\n</tool_call>\n\nBo'
    )
    assert [part.role for part in record.parts] == ["assistant", "tool"]


def test_a_files_spans_index_the_content_whatever_stands_before_it():
    messages = [
        said("user", "Hi Ada"),
        said("assistant", "Bo", reasoning="Hm"),
        said("assistant", "Cy", reasoning="Hm"),
    ]
    spans = [{"start": 0, "end": 2, "kind": "name", "field": field} for field in ("messages.1", "target")]
    row = {
        "system": "Be brief",
        "messages": messages,
        "spans": [{"start": 3, "end": 6, "kind": "name"}, *spans],
    }
    assert values(read([row])[0]) == ["Ada", "Bo", "Cy"]


PIECES = st.lists(
    st.sampled_from(["a", "\n", "}", '"', "<think>\n", "\n</think>\n\n", "<tool_call>\n", "\n</tool_call>"])
)


@given(st.lists(PIECES.map("".join), min_size=3, max_size=3))
def test_any_message_keeps_its_text_through_a_file(texts):
    message = said("assistant", texts[0], reasoning=texts[1], tool_calls=[call(texts[2])])
    (record,) = read([{"messages": [said("user", "Hi"), message]}])
    assert read([record_row(record)]) == [record]


def test_dots_lead_into_nested_logs():
    choices = [{"message": said("assistant", text)} for text in ("One", "Two")]
    row = {
        "request": {"messages": [said("user", "Hi")], "User": {"name": "Ada"}},
        "response": json.dumps({"choices": choices}),
    }
    for step, output in (("0", "One"), ("-1", "Two"), ("*", "One\n\nTwo")):
        (record,) = read(
            [row],
            text_column="request.messages",
            output_column=f"response.choices.{step}.message.content",
            known="request.user.name=name",
        )
        assert (record.text, record.output, record.known[0].value) == ("Hi", output, "Ada")
        assert "Ada" not in json.dumps(record.extra)
    with pytest.raises(reticent.InputError, match=r"no column 'response\.choices\.2'"):
        read([row], text_column="request.messages", output_column="response.choices.2")
