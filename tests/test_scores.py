import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from core_models.data.examples import Example, TrueBox
from core_models.evaluation.metrics import evaluate
from core_models.results import Box, Diagnosis, Prediction
from tests.helpers import leaflens

LEFT, RIGHT = (0, 0, 100, 100), (100, 0, 200, 100)


def answering(*answers):
    """A stand-in for a model that gives these (status, label, boxes) in turn."""
    diagnoses = (
        Diagnosis(
            file="",
            model="",
            status=status,
            size=(200, 100),
            predictions=[Prediction(label=label, probability=0.9)] if label else [],
            boxes=[Box(label=label, score=score, xyxy=xyxy) for score, xyxy in boxes],
        )
        for status, label, boxes in answers
    )
    card = SimpleNamespace(labels=("rust", "scab"))
    model = SimpleNamespace(card=card, finds_boxes=True, diagnose=lambda *_, **__: next(diagnoses))
    model.map = lambda work, items: (work(model, item) for item in items)
    return model


def test_uncertain_answers_count_and_refused_ones_are_wrong():
    model = answering(
        ("diagnosed", "rust", []), ("uncertain", "rust", []), ("diagnosed", "scab", []), ("not_a_leaf", None, [])
    )
    scores = evaluate(model, [Example(Path(), "rust")] * 4)
    assert (scores.top1, scores.refused, scores.diagnosed, scores.right_when_diagnosed) == (0.5, 0.25, 0.5, 0.5)


def test_map50_of_a_case_worked_out_by_hand():
    """Rust is found at once, for an AP of 1. Scab is found after one wrong box, for an AP of 1/2."""
    examples = [Example(Path(), label, (TrueBox(label, (0, 0, 0.5, 1)),)) for label in ("rust", "scab")]
    model = answering(("diagnosed", "rust", [(0.9, LEFT)]), ("diagnosed", "scab", [(0.8, RIGHT), (0.4, LEFT)]))
    assert evaluate(model, examples).map50 == pytest.approx(0.75)


def test_intervals_are_wilsons_and_narrow_with_more_photos():
    def scores(photos):
        examples = [Example(Path(), "rust", (TrueBox("rust", (0, 0, 0.5, 1)),))] * photos
        hits = np.random.default_rng(0).permutation(photos) < 0.8 * photos
        answers = [("diagnosed", "rust" if hit else "scab", [(0.9, LEFT)]) for hit in hits]
        return evaluate(answering(*answers), examples)

    few, many = scores(10), scores(400)
    assert few.intervals["top1"] == pytest.approx((0.490, 0.943), abs=1e-3)
    assert few.intervals["map50"][0] < many.intervals["map50"][0] < many.map50 < many.intervals["map50"][1]
    assert np.diff(many.intervals["map50"]) == pytest.approx(2 * 1.96 * (0.8 * 0.2 / 400) ** 0.5, rel=0.6)


def test_an_independent_scorer_of_diagnose_agrees_with_evaluate(data, tmp_path, capsys):
    source = data / "plantdoc/valid"
    truth = json.loads(next(source.glob("*.json")).read_text())
    images = truth["images"][::5]
    files = [shutil.copy(source / image["file_name"], tmp_path) for image in images]
    kept = [box for box in truth["annotations"] if box["image_id"] in {image["id"] for image in images}]
    (tmp_path / "labels.json").write_text(json.dumps(truth | {"images": images, "annotations": kept}))

    leaflens("evaluate", "atd-net", tmp_path, "--format", "json")
    leaflens("diagnose", *files, "--model", "atd-net", "--format", "jsonl", "--min-score", "0.001")
    ours, *answers = map(json.loads, capsys.readouterr().out.splitlines())

    ids, found, right = {category["name"]: category["id"] for category in truth["categories"]}, [], []
    for image, answer in zip(images, answers, strict=True):
        right.append([p["label"] for p in answer["predictions"][:1]] == [image["label"]])
        for box in [box for box in answer["boxes"] if box["label"] in ids]:
            x, y, right_edge, bottom = box["xyxy"]
            place = {"image_id": image["id"], "bbox": [x, y, right_edge - x, bottom - y]}
            found.append(place | {"category_id": ids[box["label"]], "score": box["score"]})
    coco = COCO(tmp_path / "labels.json")
    judge = COCOeval(coco, coco.loadRes(found), "bbox")
    for step in (judge.evaluate, judge.accumulate, judge.summarize):
        step()
    assert ours["top1"] == pytest.approx(np.mean(right))
    assert [ours["map50_95"], ours["map50"], ours["map75"]] == pytest.approx(judge.stats[:3], abs=0.002)
    assert ours["map50"] > 0.1
