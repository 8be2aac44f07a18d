"""A review's items, links and answers, in one owner-only SQLite file. An answer is on disk before it is confirmed."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict

from reticent.errors import InputError
from reticent.reviews.items import Highlight, Item
from reticent.runs.files import writing

ADJUDICATOR = "Adjudicator"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS people (role TEXT PRIMARY KEY, token TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS items (number INTEGER PRIMARY KEY, item TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS answers (role TEXT, number INTEGER, answer TEXT NOT NULL, PRIMARY KEY (role, number));
"""


class Answer(TypedDict):
    """One person's work on one item so far."""

    choices: dict[str, str]
    marks: list[Highlight]
    done: bool


class Store:
    """The items and links of a new review are stored, and those of an old one are read, so its links stay valid."""

    def __init__(self, path: Path, items: Sequence[Item], reviewers: int) -> None:
        self._path = path
        roles = [f"Reviewer {number + 1}" for number in range(reviewers)]
        if reviewers > 1:
            roles.append(ADJUDICATOR)
        with writing(path):
            path.touch(0o600)
        with self._transaction() as database:
            database.executescript(_SCHEMA)
            database.executemany(
                "INSERT OR IGNORE INTO people VALUES (?, ?)",
                [(role, secrets.token_urlsafe(24)) for role in roles],
            )
            database.executemany("INSERT OR IGNORE INTO items VALUES (?, ?)", enumerate(map(json.dumps, items)))
            self.tokens: dict[str, str] = dict(
                database.execute("SELECT role, token FROM people ORDER BY rowid")
            )
            self.items: list[Item] = [
                json.loads(item) for (item,) in database.execute("SELECT item FROM items ORDER BY number")
            ]
        self.reviewers = [role for role in self.tokens if role != ADJUDICATOR]

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use {self._path} ({error}). Check the disk, or restore the file."
            ) from None

    def role_of(self, token: str) -> str | None:
        """Whose link a token is from."""
        return next(
            (
                role
                for role, own in self.tokens.items()
                if secrets.compare_digest(own.encode(), token.encode(errors="replace"))
            ),
            None,
        )

    def answers(self, role: str) -> dict[int, Answer]:
        """One person's answers, by item."""
        with self._transaction() as database:
            return {
                n: json.loads(answer)
                for n, answer in database.execute("SELECT number, answer FROM answers WHERE role = ?", (role,))
            }

    def save(self, role: str, number: int, answer: Answer) -> None:
        """Replace one answer."""
        with self._transaction() as database:
            database.execute(
                "INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", (role, number, json.dumps(answer))
            )
