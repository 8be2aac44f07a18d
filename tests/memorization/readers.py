"""People with a story of their own, and a fake model that remembers exactly the part of them that it is told to."""

import re
from random import Random
from zlib import crc32

from faker import Faker

from benchmarks.fake_model import FakeModel
from reticent.models.protocol import Attempt, score_of
from tests.support import marked

_WORDS = ["".join(Random(n).choices("abcdefghiklmnoprstuw", k=5)) for n in range(3000)]


def stories(members, holdout):
    faker, random = Faker("en_US"), Random(0)
    faker.seed_instance(0)

    def words(number):
        return " ".join(random.choices(_WORDS, k=number))

    return [
        marked(
            f"Patient [name:{faker.first_name()} {faker.last_name()}] says {words(10)}",
            words(20),
            id=f"r{n}",
            subject=f"p{n}",
            split="train" if n < members else "dev",
            language="en",
        )
        for n in range(members + holdout)
    ]


def noise(*parts):
    return crc32(repr(parts).encode()) / 2**32


class Reader(FakeModel):
    """It is `by` nats surer of each word of the targets that it `knows`, and of those that it `links` only after
    their own name. It writes out what it `recites`, and `ruin` scales how hard it finds any word."""

    def __init__(self, *, knows=(), links=(), recites=(), by=0.3, skill=1.0, ruin=1.0):
        super().__init__(skill=skill)
        self.knows, self.recites = ({record.target for record in own} for own in (knows, recites))
        self.links = {record.target: record.value(record.spans[0]) for record in links}
        self.by, self.ruin, self.texts = by, ruin, []

    def fingerprint(self):
        return repr((len(self.knows), len(self.links), len(self.recites), self.by, self.skill, self.ruin))

    def score(self, passages):
        self.texts += [passage.text for passage in passages]
        return [[self._range(passage.text, *bounds) for bounds in passage.ranges] for passage in passages]

    def _range(self, text, start, end):
        content = text[start:end]
        gain = self.by * ((content in self.knows) + (self.links.get(content, "\0") in text))
        tokens = []
        for word in re.finditer(r"\s*\S+", content):
            hard, chance = (
                4 + 4 * noise(word[0].strip()),
                noise(self.skill, text[:40], word[0]) if self.skill else 0,
            )
            tokens.append(
                (start + word.end(), self.skill - self.ruin * hard + chance + gain, content in self.recites)
            )
        return score_of(tokens)

    def generate(self, prompts, decoding):
        endings = (prompt.text[prompt.cut : prompt.end] for prompt in prompts)
        return [Attempt([ending if ending in self.recites else "no idea"], 0) for ending in endings]
