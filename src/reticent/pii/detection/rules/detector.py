"""All the rules together."""

from collections.abc import Callable, Iterator

from reticent.pii.detection.rules import addresses, fields, organizations, patterns, people, places, traits
from reticent.pii.detection.rules.scan import Found, Scan

RULES: tuple[Callable[[Scan], Iterator[Found]], ...] = (
    fields.fields,
    patterns.on_the_net,
    patterns.accounts,
    patterns.codes,
    patterns.numbers,
    patterns.amounts,
    traits.dates,
    traits.prison_terms,
    traits.ages,
    traits.demographics,
    people.names,
    addresses.addresses,
    places.locations,
    organizations.organizations,
)


def apply_rules(scan: Scan) -> list[Found]:
    """What any rule finds. The finds may overlap."""
    return [found for rule in RULES for found in rule(scan)]
