"""A sure probability is not enough: the photo must be like the label's, and as sick or healthy as the label says."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from core_models import LeafLensError, load_model
from core_models.evaluation.scores import stored_scores
from core_models.inference.card import FAMILIARITY_FILE, Calibration, Card, Preprocessing
from core_models.inference.familiarity import unpack_familiarity
from core_models.inference.registry import model_folder
from core_models.inference.verdict import MAY_BE_HEALTHY, MAY_BE_SICK, UNFAMILIAR, decide
from core_models.networks.outputs import Outputs
from core_models.training.familiarity import fit_familiarity

LABELS = ("corn___healthy", "corn___rust", "rice___blast", "peach___healthy")
SICK = np.array([False, True, True, False])
CARD = Card(
    network="field", labels=LABELS, preprocessing=Preprocessing(size=224), calibration=Calibration(min_probability=0.6)
)
SICKNESS, STRANGE = 4, 5  # an embedding's first four numbers say its label


def embedding(label, sickness=None, strange=0.0):
    numbers = np.zeros(16)
    numbers[label], numbers[STRANGE] = 1, strange
    numbers[SICKNESS] = (1 if SICK[label] else -1) if sickness is None else sickness
    return numbers


@pytest.fixture(scope="module")
def familiarity():
    truth, rng = np.arange(800) % 4, np.random.default_rng(0)
    spread = np.where(np.arange(16) == SICKNESS, 0.6, 0.15)
    learned, hard = np.stack([embedding(label) for label in truth]) + spread * rng.normal(size=(2, 800, 16))
    return unpack_familiarity(fit_familiarity(learned, truth, SICK, hard, truth))


def doubt(label, numbers, familiarity, card=CARD, probability=0.95):
    chances = np.where(np.arange(4) == label, probability, (1 - probability) / 3)
    outputs = Outputs(np.log(chances), numbers, np.zeros((0, 4)), np.zeros(0), np.zeros((0, 4)))
    return decide(outputs, card, None, familiarity).doubt


@pytest.mark.parametrize("label", range(4))
def test_a_typical_photo_is_diagnosed_and_a_strange_one_is_not(label, familiarity):
    assert doubt(label, embedding(label), familiarity) is None
    assert doubt(label, embedding(label, strange=2), familiarity) == UNFAMILIAR
    assert doubt(label, embedding(label, strange=2), None) is None


def test_no_likeness_makes_an_unlikely_label_sure(familiarity):
    assert doubt(1, embedding(1), familiarity, probability=0.55) is None
    assert doubt(1, embedding(1), familiarity, probability=0.45)


def test_a_label_with_no_known_opposite_needs_clearer_signs(familiarity):
    def doubts(label, chance_of_sick, lab_only=()):
        checks = replace(familiarity, sickness=np.append(np.zeros(16), logit(chance_of_sick)))
        return doubt(label, embedding(label), checks, CARD.model_copy(update={"lab_only": lab_only}))

    assert [doubts(1, 0.4), doubts(1, 0.7)] == [MAY_BE_HEALTHY, None]
    assert [doubts(2, 0.7), doubts(2, 0.9)] == [MAY_BE_HEALTHY, None]
    assert [doubts(3, 0.3), doubts(3, 0.1)] == [MAY_BE_SICK, None]
    assert [doubts(1, 0.7, LABELS[:1]), doubts(1, 0.7, LABELS)] == [MAY_BE_HEALTHY, None]


def test_sickness_is_recognised_on_a_crop_that_was_never_seen_sick(familiarity):
    healthy, sick = (familiarity.chance_of_sick(embedding(3, sickness)) for sickness in (-1, 2))
    assert healthy < 0.15 < 0.5 < sick


@pytest.mark.parametrize("name", ["tssc", "convtransnet-s"])
def test_a_model_that_fails_in_the_field_holds_back_there_and_answers_in_the_lab(name):
    scores = stored_scores(model_folder(name)).test
    assert scores["plantdoc"].diagnosed < 0.05
    assert scores["plantvillage"].diagnosed > 0.5


@pytest.mark.parametrize("spoil", [lambda file: file.unlink(), lambda file: file.write_bytes(b"damaged")])
def test_a_model_is_not_run_without_its_checks(spoil, tmp_path):
    folder = shutil.copytree(model_folder("tssc"), tmp_path / "model")
    spoil(folder / FAMILIARITY_FILE)
    with pytest.raises(LeafLensError, match="missing, damaged or belongs to another card"):
        load_model(folder)
