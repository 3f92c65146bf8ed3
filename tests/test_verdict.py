import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core_models.inference.boxes import select_boxes
from core_models.inference.card import Calibration, Card, Preprocessing
from core_models.inference.verdict import decide
from core_models.networks.outputs import Outputs
from core_models.training.calibration import fit_temperature, fit_threshold

LABELS = ("corn___healthy", "corn___rust", "squash___powdery_mildew")
CARD = Card(
    network="field", labels=LABELS, preprocessing=Preprocessing(size=224), calibration=Calibration(min_probability=0.6)
)
HEALTHY, RUST = (0.95, 0.04, 0.01), (0.04, 0.95, 0.01)


def outputs(photo, *leaves):
    """Leaves are (leafness, probabilities), side by side."""
    boxes = np.array([[n / 10, 0, (n + 1) / 10, 1] for n in range(len(leaves))]).reshape(-1, 4)
    logits = np.log([probabilities for _, probabilities in leaves]).reshape(-1, 3)
    return Outputs(np.log(photo), np.ones(2), boxes, np.array([s for s, _ in leaves]), logits)


def answer(verdict):
    return LABELS[verdict.probabilities.argmax()], verdict.doubt


def test_healthy_leaves_give_a_healthy_headline():
    assert answer(decide(outputs(HEALTHY, (0.9, HEALTHY), (0.1, RUST)), CARD, None)) == ("corn___healthy", None)


def test_one_surely_sick_leaf_takes_the_headline():
    assert answer(decide(outputs(HEALTHY, (0.9, HEALTHY), (0.7, RUST)), CARD, None)) == ("corn___rust", None)


def test_a_leaf_that_may_be_sick_makes_a_healthy_headline_uncertain():
    assert "may be sick (corn: rust)" in decide(outputs(HEALTHY, (0.9, HEALTHY), (0.4, RUST)), CARD, None).doubt


def test_a_close_call_is_uncertain_until_the_crop_settles_it():
    close = outputs((0.05, 0.5, 0.45))
    assert decide(close, CARD, None).doubt
    assert answer(decide(close, CARD, "corn")) == ("corn___rust", None)


def test_a_crop_with_one_label_is_not_certain_of_it():
    verdict = decide(outputs(RUST), CARD, "squash")
    assert verdict.probabilities.tolist() == pytest.approx([0, 0, 0.168], abs=1e-3)
    assert "more like corn" in verdict.doubt


chances = st.tuples(*[st.floats(0.001, 1)] * 3)


@given(chances, st.lists(st.tuples(st.floats(0, 1), chances), max_size=6), st.sampled_from([None, "corn"]))
def test_no_sure_healthy_headline_stands_over_a_box_shown_as_sick(photo, leaves, crop):
    verdict = decide(outputs(photo, *leaves), CARD, crop)
    scores, labels = verdict.selection.scores, verdict.selection.labels
    assert scores.tolist() == sorted(scores.tolist(), reverse=True)
    assert answer(verdict) != ("corn___healthy", None) or not ((labels > 0) & (scores >= 0.3)).any()


@given(st.integers(0, 999), st.floats(0.01, 0.9))
def test_a_floor_on_the_scores_changes_no_box_above_it(seed, floor):
    rng = np.random.default_rng(seed)
    boxes = np.sort(rng.random((30, 2, 2)), 1).reshape(-1, 4)
    candidates = boxes, rng.random(30), rng.dirichlet([0.3] * 3, 30)
    every, strong = (list(zip(*select_boxes(*candidates, each), strict=True)) for each in (0.001, floor))
    assert strong == [box for box in every if box[2] >= floor]


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 5))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(1)  # a draw from their softmax
    assert fit_temperature(3 * logits, truth) == pytest.approx(3, rel=0.05)


def test_the_threshold_answers_as_much_as_stays_right():
    probabilities = np.linspace(0.99, 0.6, 40)
    assert fit_threshold(probabilities, np.arange(40) < 19) == pytest.approx(0.80)  # 19 of 20
    assert fit_threshold(probabilities, np.zeros(40, dtype=bool)) == 1
