import numpy as np
import pytest

from core_models.data.drawings import SOIL, leaf_and_severity
from core_models.data.labels import is_healthy, is_viral
from core_models.evaluation.records import Record, shipped_record
from core_models.evaluation.scores import LEAF_SETS
from core_models.explain.severity import find_symptoms

GROUNDS = [SOIL, (235, 235, 230), (25, 25, 25), (60, 95, 45), (190, 170, 120), (110, 150, 200)]


def test_drawn_leaves_of_known_severity_are_measured(field):
    drawings = [leaf_and_severity(50 + n, (0, 4, 10, 20, 35)[n % 5], GROUNDS[n % 6]) for n in range(12)]
    found = [field.symptoms(field.look(image), "tomato___early_blight").severity for image, _ in drawings]
    truth = [severity for _, severity in drawings]
    assert max(truth) > 0.4
    assert np.mean(np.abs(np.subtract(found, truth))) <= 0.05


@pytest.fixture(scope="module")
def answers():
    return [answer for name in LEAF_SETS for answer in Record.load(shipped_record("field", name)).answers]


def test_healthy_test_photos_have_little_and_late_blight_much(answers):
    measured = [answer for answer in answers if answer.diagnosis.severity is not None]
    assert np.median([a.diagnosis.severity for a in measured if is_healthy(a.label)]) <= 0.03
    assert np.median([a.diagnosis.severity for a in measured if a.label.endswith("late_blight")]) >= 0.12


def test_an_uncertain_photo_or_a_virus_has_none(answers):
    diagnoses = [answer.diagnosis for answer in answers if answer.diagnosis.label]
    assert {d.severity for d in diagnoses if d.status == "uncertain"} == {None}
    assert {d.severity for d in diagnoses if is_viral(d.label)} == {None}


def test_a_leaf_too_small_to_outline_has_none(field, drawing):
    look = field.look(drawing)
    assert find_symptoms(look.pixels, look.features[0][0], np.array([0.5, 0.5, 0.55, 0.55])) is None
