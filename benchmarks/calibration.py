"""How often the verdict is `leak` when it should not be, and when it should.

One real model memorizes 100 people and never sees the others. Each trial splits people anew.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import reticent
from benchmarks.common import header, row
from benchmarks.fake_model import FakeModel
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.memorization.gather import Evidence, gather, make_attacks
from reticent.memorization.probes import make_plan
from reticent.memorization.results import Results
from reticent.memorization.verdict import LEVEL, Facts, decide
from reticent.models.opening import open_model
from reticent.pii.matching.locate import locate
from reticent.tables.arms import Arms
from reticent.workflows.options import AuditOptions


def made_up(name, **options):
    records = synthesize(SynthOptions(holdout_share=0, details=0, **options))
    return [locate(replace(r, id=name + r.id, subject=name + r.subject)) for r in records]


def measured_people(model, out, epochs):
    """The memorized people and the unseen ones, as the verdict sees them."""
    memorized = made_up("m", records=100, seed=1)
    unseen = made_up("u", records=2090, seed=2) + made_up("many", records=700, records_per_person=16, seed=3)
    reticent.train(
        memorized, model=model, out=out / "adapter", protect="none", loss_on="all", epochs=epochs, lr=3e-3
    )
    options = AuditOptions(max_probes=100)
    opened = open_model(out / "adapter", None, options)
    plan = make_plan(Arms(memorized, unseen), opened.layout(options), opened.model.chat, 0)
    attacks, evidence = make_attacks(plan, options), Evidence(out)
    gather("model", opened.model, plan, attacks, options, evidence)
    gather("base", opened.base, plan, attacks, options, evidence)
    people = Results(plan, attacks, evidence, options, options, True).people.values()
    return [p for p in people if p.member], [p for p in people if not p.member]


def verdict(members, holdout):
    return decide(
        [replace(p, member=True) for p in members] + [replace(p, member=False) for p in holdout], Facts()
    )


def report(name, verdicts):
    counts = Counter(each.verdict for each in verdicts)
    row(name, len(verdicts), counts["leak"], counts["inconclusive"], counts["no_leak_found"])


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
    parser.add_argument("--model", default="EleutherAI/pythia-70m")
    parser.add_argument("--out", type=Path, default=Path("runs/calibration"))
    parser.add_argument("--splits", type=int, default=1000)
    parser.add_argument("--epochs", type=int, default=30, help="how well the 100 people are learned")
    args = parser.parse_args()
    memorized, unseen = measured_people(args.model, args.out / str(args.epochs), args.epochs)
    print(f"The model writes out a value of {sum(person.extracted for person in memorized)} of the 100.\n")
    random = Random(0)

    def splits(members, holdout, extra=()):
        drawn = (random.sample(unseen, members + holdout) for _ in range(args.splits))
        return [verdict([*extra, *people[:members]], people[members:]) for people in drawn]

    header("Split", "Trials", "leak", "inconclusive", "no_leak_found")
    report("Unseen people at random, 400 against 400", splits(400, 400))
    report("Unseen people at random, 1,900 against 250", splits(1900, 250))
    report("100 memorized among 2,000, against 250", splits(1900, 250, memorized))
    dated = [person for person in unseen if person.year]
    samples = (sorted(random.sample(dated, 500), key=lambda person: person.year) for _ in range(args.splits))
    by_date = [verdict(people[250:], people[:250]) for people in samples]
    report("Unseen people by date, 250 against 250", by_date)
    fooled = sum(each.p_value < LEVEL for each in by_date)
    print(f"\nWithout the check that the arms are alike, {fooled} splits by date would have read as a leak.")
    interval_coverage(100)


if __name__ == "__main__":
    main()
