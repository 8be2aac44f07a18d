"""How much better a model predicts a person's tokens than their difficulty explains.

Any fine-tune gains most on text that is hard, and on words that many records use. Both are estimated from all people
together, without a look at their arms, and taken out. So the scores of a model that remembers nobody are alike in
both arms, whatever else it has learned or lost.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from reticent.memorization.evidence import Evidence, Role
from reticent.memorization.signals.protocol import Measure, Scores, Stretch
from reticent.models.protocol import Score
from reticent.schemas.audit import Control

Floats = NDArray[np.float64]
Numbers = NDArray[np.int64]

_LEAST_SIZE = 0.1
_PRIOR_PEOPLE = 2
"""What is assumed of a pair of tokens counts as much as this many people who use it."""


def familiarity(stretches: Sequence[Stretch], evidence: Evidence) -> Measure:
    """The scores of the people who have a stretch that every model could score."""
    tokens, failed = _Tokens(evidence.controls), 0
    for stretch in stretches:
        found = {role: evidence.score(role, stretch.key, stretch.range_index) for role in evidence.roles}
        scores = {role: score for role, score in found.items() if score}
        if len(scores) < len(found):
            failed += 1
        elif all(score.log_probs for score in scores.values()):
            tokens.add(stretch, scores)
    failed_share = failed / max(1, len(stretches))
    if not tokens.people:
        return Measure({}, failed_share)
    people, owner = np.unique(tokens.people, return_inverse=True)
    columns = {role: np.concatenate(own) for role, own in tokens.log_probs.items()}
    token, pair = np.array(tokens.ids), np.array(tokens.pairs)

    def by_person(numbers: Floats) -> Scores:
        return dict(zip(people.tolist(), numbers.tolist(), strict=True))

    base = [columns["base"]] if "base" in columns else []
    scores_beside: dict[Control, Scores] = {
        "base": by_person(excess(columns["model"], base, owner, token, pair))
    }
    of_controls: dict[Control, Scores] = {"base": by_person(_means(base[0], owner))} if base else {}
    if (reference := columns.get("reference")) is not None:
        scores_beside["reference"] = by_person(excess(columns["model"], [*base, reference], owner, token, pair))
        of_controls["reference"] = by_person(excess(reference, base, owner, token, pair))
    return Measure(scores_beside, failed_share, of_controls=of_controls)


class _Tokens:
    """A row for each of the model's tokens."""

    def __init__(self, controls: Iterable[Role]) -> None:
        self.people: list[int] = []
        self.ids: list[int] = []
        self.pairs: list[int] = []
        self.log_probs: dict[Role, list[Floats]] = {"model": [], **{role: [] for role in controls}}
        self._ids: dict[str, int] = {}

    def add(self, stretch: Stretch, scores: dict[Role, Score]) -> None:
        start, end = stretch.passage.ranges[stretch.range_index]
        ends = scores["model"].ends_within(start, end)
        pieces = (stretch.passage.text[a:b] for a, b in zip([start, *ends], ends, strict=False))
        ids = [self._ids.setdefault(piece, len(self._ids) + 1) for piece in pieces]
        self.people += [stretch.person] * len(ids)
        self.ids += ids
        self.pairs += [before << 32 | own for before, own in zip([0, *ids], ids, strict=False)]
        for role, score in scores.items():
            log_probs, own_ends = np.array(score.log_probs, float), score.ends_within(start, end)
            if (
                own_ends != ends
            ):  # Under another tokenizer, a token counts for the model's token that it ends in.
                places = np.minimum(np.searchsorted(ends, own_ends), len(ends) - 1)
                log_probs = np.bincount(places, log_probs, len(ends)).astype(float)
            self.log_probs[role].append(log_probs)


def excess(model: Floats, controls: Sequence[Floats], owner: Numbers, token: Numbers, pair: Numbers) -> Floats:
    """From each token's log-probabilities, its person, its id, and an id of it with the token before it."""
    tokens, pairs = _Uses(token, owner), _Uses(pair, owner)
    commonness = [np.log1p(tokens.others), np.log1p(pairs.others)]
    difficulty = [*controls, *commonness, *(common * control for common in commonness for control in controls)]
    left = _residuals(model, difficulty)
    left -= pairs.among_others(left, 0.0)
    lengths = np.bincount(owner).astype(float)
    means = _residuals(
        _means(left, owner), [np.log(lengths), *(_means(control, owner) for control in controls)]
    )
    # The mean of few tokens, or of erratic ones, is noisier, and such people would crowd out the top of the list.
    noise = pairs.noise(pairs.among_others(np.abs(left), _usual_size(left, difficulty))) / lengths
    return means / _usual_size(means, [noise])


class _Uses:
    """Which people use which ids. A cell is all of one person's uses of one id."""

    def __init__(self, ids: Numbers, owner: Numbers) -> None:
        people, self._id = owner.max() + 1, np.unique(ids, return_inverse=True)[1]
        cells, self._cell = np.unique(self._id * people + owner, return_inverse=True)
        self._id_of_cell, self._owner_of_cell = np.divmod(cells, people)
        self.others: Floats = np.bincount(self._id_of_cell).astype(float)[self._id] - 1

    def among_others(self, numbers: Floats, prior: Floats | float) -> Floats:
        """For each row, the mean of other people's numbers for its id. The fewer they are, the nearer to `prior`."""
        own = _means(numbers, self._cell)
        total = np.bincount(self._id_of_cell, own)[self._id] - own[self._cell]
        return np.asarray((total + _PRIOR_PEOPLE * prior) / (self.others + _PRIOR_PEOPLE), float)

    def noise(self, sizes: Floats) -> Floats:
        """Of each person's sum. What they repeat, such as their name, is as far off each time."""
        return np.sqrt(np.bincount(self._owner_of_cell, np.bincount(self._cell, sizes) ** 2))


def _usual_size(numbers: Floats, predictors: Sequence[Floats]) -> Floats:
    """How far from zero each number is expected to be."""
    size = np.abs(numbers)
    return np.maximum(size - _residuals(size, predictors), max(_LEAST_SIZE * size.mean(), 1e-12))


def _means(numbers: Floats, owner: Numbers) -> Floats:
    return np.bincount(owner, numbers) / np.bincount(owner)


def _residuals(numbers: Floats, predictors: Sequence[Floats]) -> Floats:
    """What least squares leaves. It is rounded, so that a perfect fit leaves ties and not rounding errors to rank."""
    design = np.column_stack([np.ones(len(numbers)), *predictors])
    fitted: Floats = design @ np.linalg.lstsq(design, numbers, rcond=None)[0]
    return np.round(numbers - fitted, 9)
