"""The quality of free text against references."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from reticent.console import log, progress
from reticent.errors import ReticentError
from reticent.models.options import ModelOptions
from reticent.quality.options import BertScoreOptions
from reticent.quality.rouge import rouge
from reticent.schemas.common import Estimate
from reticent.stats.means import mean


def text_scores(
    pairs: Sequence[tuple[str, str]], which: BertScoreOptions, how: ModelOptions
) -> list[dict[str, float]]:
    """ROUGE and BERTScore of each (output, reference). An empty output scores 0."""
    scores = [rouge(*pair) for pair in pairs]
    if which.bertscore_model == "none" or not pairs:
        return scores
    from reticent.quality.bertscore import BertScore

    try:
        bertscore = BertScore(which.bertscore_model, how)
    except ReticentError as error:
        if "bertscore_model" in which.model_fields_set:
            raise
        log.warning("BERTScore is not measured. %s", error)
        return scores
    with progress("BERTScore", len(pairs)) as advance:
        for own, pair in zip(scores, pairs, strict=True):
            own["bertscore"] = bertscore(*pair)
            advance(1)
    return scores


def means_by_person(people: Sequence[str], scores: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    """Each score's mean over people, of each person's mean."""
    grouped: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for person, own in zip(people, scores, strict=True):
        for name, score in own.items():
            grouped[name][person].append(score)
    return {name: mean([fmean(own) for own in groups.values()], (0, 1)) for name, groups in grouped.items()}
