"""Train `field` again, briefly, without some labels or sources, and try it on just those."""

import random
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from core_models.data.datasets import NOT_LEAVES, find_dataset, read_split
from core_models.data.examples import Example, labels_in
from core_models.data.labels import crop_of, crops_in, is_healthy
from core_models.diagnosis import Model
from core_models.evaluation.scores import FIELD_SET, LAB_SET, LEAF_SETS
from core_models.evaluation.tables import write_study
from core_models.publishing.trials import Row, photos_to_test, trial
from core_models.training.plan import plan_run
from core_models.training.run import run
from core_models.training.sources import is_hidden

BRIEFLY = ["validations=1", "sizes=[168, 168, 168, 168, 224]", "backbone_rate=1e-4"]


def hidden_groups() -> dict[str, list[str]]:
    """Patterns for a recipe's `hide`. The four diseases are drawn from crops that have others too."""
    diseases = [label for label in labels_in(read_split(find_dataset(FIELD_SET), "train")) if not is_healthy(label)]
    crops = [crop_of(label) for label in diseases]
    drawn = random.Random(0).sample([label for label in diseases if crops.count(crop_of(label)) > 1], 4)
    return {
        "Healthy bean and sick pepper": ["*/bean___healthy", "*/pepper___bacterial_spot"],
        "Healthy tomato and grape in the field": [f"{FIELD_SET}/{crop}___healthy" for crop in ("tomato", "grape")],
        "Four diseases": [f"*/{label}" for label in drawn],
        "All of rice": ["rice/*"],
    }


def store_hidden(runs: Path) -> None:
    patterns = [pattern for group in hidden_groups().values() for pattern in group]
    for name, data, changes in (
        ("hidden", LEAF_SETS, ["steps=400", "paste_share=0.3", f"hide={patterns}"]),
        ("lab", [LAB_SET], ["steps=150", "paste_share=0.7"]),
    ):
        run(plan_run("field", [*data, NOT_LEAVES], "full", [*BRIEFLY, *changes], None), runs / name, resume=True)
    lab = Model.load(runs / "lab", "cpu")
    shared = [photo for photo in photos_to_test(FIELD_SET) if photo.label in lab.card.labels]
    rows = [*_of_hidden(Model.load(runs / "hidden", "cpu")), trial("PlantDoc, after PlantVillage alone", lab, shared)]
    write_study("hidden", pd.DataFrame(rows))


def _of_hidden(model: Model) -> Iterator[Row]:
    for title, patterns in hidden_groups().items():
        photos = [
            photo
            for name in LEAF_SETS
            for photo in photos_to_test(name)
            if is_hidden(Example(photo.path, photo.label), name, patterns)
        ]
        yield trial(title, model, photos)
        if crop_of(str(photos[0].label)) in crops_in(model.card.labels):
            yield trial(f"{title}, crop given", model, photos, give_crop=True)
