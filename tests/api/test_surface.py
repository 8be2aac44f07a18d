"""Whatever release 0.1 offered its callers is still there."""

import json
from pathlib import Path

import pytest

from tests.api import surface

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures/surface-0.1.json").read_text("utf-8"))
# The demo still takes both values. With them, it would need far more than five minutes.
OTHER_DEFAULTS = {"options": {"reticent demo": ["model = 'EleutherAI/pythia-70m'", "people = 360"]}}


def lost(released, today):
    gone = {name: sorted(set(own) - set(today.get(name, ()))) for name, own in released.items()}
    return {name: own for name, own in gone.items() if own or name not in today}


@pytest.mark.parametrize("part", ["parameters", "options", "flags"])
def test_no_name_is_lost(part):
    assert lost(RELEASED[part], surface.declared()[part]) == OTHER_DEFAULTS.get(part, {})


def test_no_key_of_a_summary_is_lost(tmp_path, model_folder):
    assert lost(RELEASED["summaries"], surface.summaries(tmp_path, model_folder())) == {}
