"""What an audit learns from the manifest of an adapter that Reticent trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reticent.pii.detection.finder import SAME_DETECTOR
from reticent.records import Record
from reticent.runs.files import read_json
from reticent.runs.folder import FORGOTTEN, RunFolder
from reticent.runs.hashes import hash_texts
from reticent.schemas.common import Caveat, Privacy
from reticent.schemas.manifest import Provenance
from reticent.tables.arms import Arms


@dataclass(frozen=True, repr=False)
class History:
    """How the model was trained, as far as that bears on its audit. For another trainer's model it is empty."""

    privacy: Privacy | None = None
    other_records: bool = False
    """Whether the members differ from the records that it was trained on."""
    forgotten: frozenset[str] | None = None
    """The marks of the records that it was told to forget."""
    notes: tuple[Caveat, ...] = ()


def history_of(
    training: Provenance,
    adapter: Path | None,
    trained_on: Sequence[Record],
    arms: Arms,
    detectors: Sequence[str],
    *,
    forgets: bool,
) -> History:
    """`trained_on` are the members as they were read, with any canaries; `arms` hold what was detected."""
    if not training:
        return History()
    settings, notes, forgotten = training["settings"], [], None
    marked_by = {span.detector for record in arms.members for span in record.spans} - {None, "known"}
    protected = settings["protect"] != "none" or forgets
    if protected and marked_by and set(settings.get("detector") or marked_by) & {*marked_by, *detectors}:
        notes.append(SAME_DETECTOR)
    if forgets and adapter:
        path = RunFolder(adapter).work.private / FORGOTTEN
        if path.exists():
            forgotten = frozenset(read_json(path)["records"])
        else:
            notes.append("The adapter's .work folder is gone, so the forget set is not reported apart.")
    other_records = training["hashes"]["texts"] != hash_texts(trained_on)
    return History(training.get("privacy"), other_records, forgotten, tuple(notes))
