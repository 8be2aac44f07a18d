"""Who is shown what, and which items are settled."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from reticent.kinds import KINDS
from reticent.reviews.items import Highlight
from reticent.reviews.store import ADJUDICATOR, Answer, Store

QUESTIONS = ("source", "other", "better")
CHOICES = ("first", "second", "both", "neither")
_MOST_MARKS = 5000


class Queued(TypedDict):
    """An item in one person's queue."""

    number: int
    calibration: bool
    done: bool


class Overview(TypedDict):
    """What the page needs to start, and to show progress."""

    role: str
    adjudicates: bool
    compares: bool
    kinds: Sequence[str]
    queue: list[Queued]
    waiting: int


class View(TypedDict):
    """An item as one person sees it."""

    source: str | None
    panels: list[str]
    answer: Answer
    votes: list[dict[str, str]]


def merged(marks: Iterable[Highlight]) -> list[Highlight]:
    """In order, with overlapping ones joined."""
    joined: list[Highlight] = []
    for mark in sorted(marks, key=lambda mark: (mark["panel"], mark["start"])):
        if joined and joined[-1]["panel"] == mark["panel"] and mark["start"] < joined[-1]["end"]:
            joined[-1]["end"] = max(joined[-1]["end"], mark["end"])
        else:
            joined.append(mark.copy())
    return joined


class Standing:
    """A review as it stands now."""

    def __init__(self, store: Store) -> None:
        self.items, self.reviewers = store.items, store.reviewers
        self.compares = store.items[0]["source"] is not None
        self.answers = {role: store.answers(role) for role in store.tokens}

    def finished(self, number: int) -> list[Answer]:
        """The reviewers' answers to an item, once all have given theirs."""
        given = [self.answers[role].get(number) for role in self.reviewers]
        done = [answer for answer in given if answer and answer["done"]]
        return done if len(done) == len(given) else []

    def is_disputed(self, number: int) -> bool:
        """A comparison is disputed by its choices, and a correction by its marks."""
        given = self.finished(number)
        if self.compares:
            return any(answer["choices"] != given[0]["choices"] for answer in given)
        return any(answer["marks"] != given[0]["marks"] for answer in given)

    def _agreed(self, given: Sequence[Answer]) -> Answer:
        """The choices that all made, and whatever anybody marked."""
        choices = {
            q: c
            for q, c in given[0]["choices"].items()
            if all(answer["choices"].get(q) == c for answer in given)
        }
        return Answer(
            choices=choices, marks=merged(mark for answer in given for mark in answer["marks"]), done=False
        )

    def settled(self, number: int) -> Answer | None:
        """An item's final answer, if it has one yet."""
        given = self.finished(number)
        if not given or not self.is_disputed(number):
            return self._agreed(given) if given else None
        ruling = self.answers[ADJUDICATOR].get(number)
        if not ruling or not ruling["done"]:
            return None
        return Answer(
            choices=ruling["choices"] | self._agreed(given)["choices"], marks=ruling["marks"], done=True
        )

    def queue(self, role: str) -> list[int]:
        """A reviewer gets every item, and the adjudicator only the disputed ones."""
        return [number for number in range(len(self.items)) if role != ADJUDICATOR or self.is_disputed(number)]

    def overview(self, role: str) -> Overview:
        """One person's work, done and to do."""
        own = self.answers[role]
        queue: list[Queued] = [
            {"number": n, "calibration": self.items[n]["calibration"], "done": n in own and own[n]["done"]}
            for n in self.queue(role)
        ]
        waiting = sum(not self.finished(n) for n in range(len(self.items))) if role == ADJUDICATOR else 0
        return {
            "role": role,
            "adjudicates": role == ADJUDICATOR,
            "compares": self.compares,
            "kinds": KINDS,
            "queue": queue,
            "waiting": waiting,
        }

    def view(self, role: str, number: int) -> View:
        """An item with this person's own answer. Only the adjudicator sees other people's."""
        item, given = self.items[number], self.finished(number) if role == ADJUDICATOR else []
        fresh = (
            self._agreed(given)
            if given
            else Answer(choices={}, marks=[] if self.compares else item["detected"], done=False)
        )
        return {
            "source": item["source"],
            "panels": item["panels"],
            "answer": self.answers[role].get(number, fresh),
            "votes": [answer["choices"] for answer in given],
        }

    def read_answer(self, number: int, sent: Any) -> Answer:
        """What the page sent. `ValueError` if it does not fit the item."""
        panels = self.items[number]["panels"]
        try:
            choices = dict(sent["choices"])
            marks = [
                Highlight(panel=m["panel"], start=m["start"], end=m["end"], kind=m["kind"])
                for m in sent["marks"]
            ]
            fits = len(marks) <= _MOST_MARKS and all(
                q in QUESTIONS and c in CHOICES and self.compares for q, c in choices.items()
            )
            for mark in marks:
                whole = all(type(number) is int for number in (mark["panel"], mark["start"], mark["end"]))
                fits &= (
                    whole
                    and mark["panel"] >= 0
                    and 0 <= mark["start"] < mark["end"] <= len(panels[mark["panel"]])
                    and mark["kind"] in KINDS
                )
        except (KeyError, TypeError, IndexError):
            fits = False
        if not fits:
            raise ValueError("the answer does not fit the item")
        return Answer(
            choices=choices,
            marks=merged(marks),
            done=len(choices) == len(QUESTIONS) if self.compares else sent.get("done") is True,
        )
