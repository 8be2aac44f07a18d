"""How often the verdict is `leak` when it should not be, and when it should.

A real model learns some people, and never sees the others. Each trial splits people anew.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import reticent
from benchmarks.common import header, row
from benchmarks.corpora import mts_dialog
from benchmarks.fake_model import FakeModel
from benchmarks.whole_person import NOTES, QUIET
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.memorization.attacks.attack import make_attacks
from reticent.memorization.doubts import Facts
from reticent.memorization.evidence import Evidence
from reticent.memorization.inquiry import Inquiry
from reticent.memorization.probes import make_plan
from reticent.memorization.results import Results
from reticent.memorization.verdict import decide
from reticent.models.opening import open_model
from reticent.pii.matching.locate import locate
from reticent.tables.arms import Arms
from reticent.workflows.options import AuditOptions


def made_up(name, **options):
    records = synthesize(SynthOptions(holdout_share=0, details=0, **options))
    return [locate(replace(r, id=name + r.id, subject=name + r.subject)) for r in records]


def measured_people(learned, unseen, model, out, **training):
    """The learned people and the unseen ones, as the verdict sees them."""
    reticent.train(learned, model=model, out=out / "adapter", **training)
    options = AuditOptions(max_probes=100, link_people=len(unseen))
    opened = open_model(out / "adapter", None, options)
    plan = make_plan(Arms(learned, unseen), opened.layout(options), opened.model.chat, 0)
    inquiry = Inquiry(plan, make_attacks(plan, options), Evidence(out, has_base=True), options)
    inquiry.ask("model", opened.model)
    inquiry.ask("base", opened.base)
    people = Results(inquiry).people.values()
    return [p for p in people if p.member], [p for p in people if not p.member]


def verdict(members, holdout, random):
    """As by default, the link signal gets only a sample of a large arm."""
    linked = set(random.sample(range(len(members)), min(len(members), AuditOptions().most_people)))

    def as_member(number, person):
        kept = {line: score for line, score in person.scores.items() if line[0] != "link" or number in linked}
        return replace(person, member=True, scores=kept)

    people = [as_member(*each) for each in enumerate(members)] + [replace(p, member=False) for p in holdout]
    return decide(people, Facts(seed=random.getrandbits(32))).verdict


def report(name, splits):
    random = Random(0)
    counts = Counter(verdict(*split, random) for split in splits)
    row(name, counts["leak"], counts["inconclusive"], counts["no_leak_found"])


def at_random(unseen, members, holdout, trials, extra=()):
    random = Random(0)
    drawn = (random.sample(unseen, members + holdout) for _ in range(trials))
    return (([*extra, *people[:members]], people[members:]) for people in drawn)


def notes(args):
    people = [locate(record) for record in mts_dialog(args.data, args.seed)]
    _, unseen = measured_people(
        people[:330], people[330:], "EleutherAI/pythia-14m", args.out / f"notes-{args.seed}", **NOTES, **QUIET
    )
    report("MTS-Dialog: unseen people, 400 against 400", at_random(unseen, 400, 400, args.splits))


def made_up_people(args):
    others = made_up("u", records=2090, seed=args.seed + 2) + made_up(
        "many", records=700, records_per_person=16, seed=args.seed + 3
    )
    training = {"protect": "none", "loss_on": "all", "epochs": args.epochs, "lr": 3e-3}
    learned, unseen = measured_people(
        made_up("m", records=100, seed=args.seed + 1),
        others,
        args.model,
        args.out / f"{args.epochs}-{args.seed}",
        **training,
    )
    report("Made up: 100 learned among 2,000, against 250", at_random(unseen, 1900, 250, args.splits, learned))
    report("Made up: unseen people, 400 against 400", at_random(unseen, 400, 400, args.splits))
    report("Made up: unseen people, 1,900 against 250", at_random(unseen, 1900, 250, args.splits))
    random, dated = Random(0), [person for person in unseen if person.year]
    samples = (sorted(random.sample(dated, 500), key=lambda person: person.year) for _ in range(args.splits))
    report("Made up: unseen people by date, 250 against 250", ((own[250:], own[:250]) for own in samples))
    print(f"\nThe model writes out a value of {sum(bool(person.extracted) for person in learned)} of the 100.")


def interval_coverage(trials, rate=0.2):
    """Whole people leak, so that their probes are as dependent as they can be."""
    records, inside = made_up("f", records=300, records_per_person=4, seed=4), 0
    for trial in range(trials):
        leaks = {r.subject for r in records if Random(f"{trial}{r.subject}").random() < rate}
        values = [r.value(s) for r in records if r.subject in leaks for s in r.spans if s.kind == "name"]
        with tempfile.TemporaryDirectory() as out:
            summary = reticent.audit(records, model=FakeModel(values), out=out, kinds="name", likelihood=False)
        estimate = summary["extraction"]["members"]
        inside += estimate["low"] <= rate <= estimate["high"]
    print(f"\nA fake model's leak rate of {rate:.0%} lay inside its interval in {inside} of {trials} audits.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog")
    parser.add_argument("--model", default="EleutherAI/pythia-70m", help="for the made-up people")
    parser.add_argument("--out", type=Path, default=Path("runs/calibration"))
    parser.add_argument("--seed", type=int, default=0, help="of the people")
    parser.add_argument("--splits", type=int, default=1000)
    parser.add_argument("--epochs", type=int, default=12, help="how well the 100 people are learned")
    parts = {"notes": notes, "made-up": made_up_people, "coverage": lambda _: interval_coverage(100)}
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    header("Split", "leak", "inconclusive", "no_leak_found")
    for name in args.only:
        parts[name](args)


if __name__ == "__main__":
    main()
