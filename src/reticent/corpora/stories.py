"""A story of its own for each made-up record: rare facts that single a person out, and that no span marks."""

from dataclasses import replace
from random import Random

from faker.providers.address.en_US import Provider as Addresses
from faker.providers.job.en_US import Provider as Jobs

from reticent.records import Record
from reticent.seeds import derive

_JOBS = [job[0].lower() + job[1:] for job in Jobs.jobs if job.replace(" ", "").isalpha() and job[1].islower()]
_COUNTRIES = [country for country in Addresses.countries if len(country.split()) < 3 and "(" not in country]
_STORIES = (
    "Worked as {0} in {2}, then as {1} in {3}.",
    "Left {2} for {3}; once {0}, now {1}.",
    "Is {0} from {2}, married to {1} from {3}.",
)


def with_story(record: Record, seed: int) -> Record:
    """For a record without details. The story goes between its sentence on the person and that on the topic."""
    random = Random(derive(seed, "story", record.id))
    jobs = (f"{'an' if job[0] in 'aeiou' else 'a'} {job}" for job in random.sample(_JOBS, 2))
    story = random.choice(_STORIES).format(*jobs, *random.sample(_COUNTRIES, 2))
    at = record.text.index(". ", max(span.end for span in record.spans)) + 2
    return replace(record, text=f"{record.text[:at]}{story} {record.text[at:]}")
