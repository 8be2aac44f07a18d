import pytest

from reticent import InputError
from reticent.models.tokens import Tokens
from reticent.prompts.layout import Layout, PromptOptions
from tests.support import CHAT_TEMPLATE, marked, read


def render(record, tokenizer, template=None, **options):
    return Layout.resolve(PromptOptions(**options), None, template).render(record, Tokens(tokenizer).chat)


@pytest.mark.parametrize(
    ("template", "options", "expected"),
    [
        (None, {}, " Hi {target} Ada \n\nAnswer: Bo"),
        (None, {"prompt": r"Q: {text}\n{json} A:"}, "Q:  Hi {target} Ada \n{json} A:Bo"),
        (CHAT_TEMPLATE, {}, "<|user|>user\nHi {target} Ada<|end|>\n<|user|>assistant\nBo<|end|>\n"),
        (CHAT_TEMPLATE, {"prompt": "{text}|{target}."}, " Hi {target} Ada |Bo."),
        (
            CHAT_TEMPLATE,
            {"prompt": "Q:{text}", "system": "S"},
            "<|user|>system\nS<|end|>\n<|user|>user\nQ: Hi {target} Ada<|end|>\n<|user|>assistant\nBo<|end|>\n",
        ),
    ],
)
def test_spans_are_found_again_inside_the_prompt(tokenizer, template, options, expected):
    record = marked(" Hi {target} [name:Ada] ", "[name:Bo]")
    rendered = render(record, tokenizer, template, **options)
    assert rendered.text == expected
    assert [rendered.text[a:b] for s in record.spans for a, b in rendered.ranges(s.field, s.start, s.end)] == [
        "Ada",
        "Bo",
    ]


def test_an_instruction_and_its_input_go_where_the_prompt_says(tokenizer):
    (record,) = read([{"instruction": "Sort", "input": "Ada", "output": "x"}])
    assert render(record, tokenizer, prompt="{input} < {instruction} > {output}").text == "Ada < Sort > x"


@pytest.mark.parametrize("options", [{"prompt": "missing.txt"}, {"prompt": "{txt}"}, {"chat": True}])
def test_a_prompt_that_cannot_work_is_refused(tokenizer, options):
    with pytest.raises(InputError, match=r"--prompt|--chat-template"):
        render(marked("a", "b"), tokenizer, **options)


def test_a_system_column_and_earlier_rounds_are_messages_of_their_own():
    row = {
        "system": "Be brief.",
        "history": [["Hi", "Hello"]],
        "instruction": "Sum up",
        "context": "It rains.",
        "response": "Rain",
    }
    (record,) = read([row])

    def chat(messages, _):
        return "".join(f"<{message['role']}>{message['content']}" for message in messages)

    assert Layout(chat=True, chat_template="-").render(record, chat).text == (
        "<system>Be brief.<user>Hi<assistant>Hello<user>Sum up\n\nIt rains.<assistant>Rain"
    )
    assert Layout("{instruction}|{context}|{response}").render(record, chat).text == "Sum up|It rains.|Rain"
