"""A user's own crop, taught to the heads of `field`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from core_models import load_model
from tests.helpers import leaflens


@pytest.fixture(scope="module")
def cotton(data, tmp_path_factory):
    """A model from 25 photos a class, in folders named as people name them."""
    root = tmp_path_factory.mktemp("cotton")
    for folder in (data / "cotton/train").iterdir():
        (named := root / "photos" / folder.name.removeprefix("cotton___").replace("_", " ").title()).mkdir(parents=True)
        for photo in sorted(folder.iterdir())[:25]:
            shutil.copy(photo, named)
    assert leaflens("train", "field", root / "photos", "--crop", "Cotton", "--out", root / "model") == 0
    return root


def test_twenty_five_photos_a_class_teach_a_new_crop(cotton, capsys):
    assert leaflens("evaluate", cotton / "model", "cotton", "--format", "json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["top1"] >= 0.88
    assert "trained on" not in err
    assert pd.read_csv(cotton / "model/confusion.csv", index_col=0).to_numpy().sum() >= 20


@pytest.mark.compiles
def test_it_keeps_the_leaf_finder_and_the_refusal(cotton, field, data, no_leaf):
    model, photo = load_model(cotton / "model", "cpu"), next((data / "cotton/test").rglob("*.jpg"))
    assert np.array_equal(model.look(photo).outputs.boxes, field.look(photo).outputs.boxes)
    assert model.diagnose(photo).boxes[0].label.startswith("cotton___")
    assert model.diagnose(no_leaf).status == "not_a_leaf"


def test_two_labels_do_and_a_score_on_their_training_photos_says_so(drawn_set, tmp_path, capsys):
    assert leaflens("train", "field", drawn_set, "--out", tmp_path) == 0
    assert load_model(tmp_path).diagnose(drawn_set / "test/Leaf Spot/9.png").label == "leaf_spot"
    assert leaflens("evaluate", tmp_path, drawn_set, "--split", "valid") == 0
    assert "The model was trained on these" in capsys.readouterr().err
    assert "already holds a model" in leaflens("train", "field", drawn_set, "--out", tmp_path)


def test_too_little_to_learn_from_gets_what_is_needed(drawn_set, tmp_path):
    command = ["train", "field", tmp_path / "photos", "--out", tmp_path / "model"]
    shutil.copytree(drawn_set / "train/Healthy", tmp_path / "photos/Healthy")
    assert "two labels or more" in leaflens(*command)
    shutil.copytree(drawn_set / "test/Leaf Spot", tmp_path / "photos/Leaf Spot")
    assert "needs 5 photos or more" in leaflens(*command)
    assert "--recipe full" in leaflens(*command, "--set", "steps=9")
    assert not (tmp_path / "model").exists()
