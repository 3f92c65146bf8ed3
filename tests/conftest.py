import gc
import os
from pathlib import Path

import pytest
from accelerate.state import AcceleratorState
from hypothesis import settings
from PIL import Image, ImageFilter

from core_models import load_model
from core_models.data.datasets import read_split
from core_models.data.drawings import draw_leaf
from core_models.files import write_whole
from core_models.inference.devices import find_device
from core_models.inference.eager import Eager
from core_models.inference.runners import best_runner
from core_models.inference.weights import load_network
from core_models.paths import data_folder
from tests.helpers import ROOT, skip_unless, stamped

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

gc.set_threshold(100_000)  # with torch loaded, frequent collections take a large share of the run

pytest_plugins = ["tests.browsing"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Parallel workers share only the compiled models."""
    base = tmp_path_factory.getbasetemp()
    (compiled := (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled").mkdir(exist_ok=True)
    ((cache := tmp_path_factory.mktemp("cache")) / "compiled").symlink_to(compiled)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEAFLENS_CACHE", str(cache))
        patch.setenv("LEAFLENS_MODELS", str(tmp_path_factory.mktemp("models")))
        yield


@pytest.fixture(autouse=True)
def compile_only_shipped_models(request, monkeypatch):
    """Compiling takes longer than a test's few photos. A test marked `compiles` gets what a user gets."""

    def runner(folder, card, device):
        if folder.is_relative_to(ROOT / "weights") or request.node.get_closest_marker("compiles"):
            return best_runner(folder, card, device)
        return Eager(load_network(folder, card).requires_grad_(False).to(find_device(device)), card.preprocessing)

    monkeypatch.setattr("core_models.diagnosis.best_runner", runner)


@pytest.fixture(autouse=True)
def fresh_accelerator():
    """Accelerate keeps one set of settings for a whole process."""
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def data() -> Path:
    skip_unless(data_folder(), "needs real photos: set LEAFLENS_DATA to the folder of data sets")
    return data_folder()


@pytest.fixture(scope="session")
def plantdoc(data):
    return read_split(data / "plantdoc", "valid")


@pytest.fixture(scope="session")
def rust_photo(data):
    return data / "plantdoc/test/test_0030.jpg"


@pytest.fixture(scope="session")
def no_leaf(data):
    return min((data / "not_leaves/test").iterdir())


@pytest.fixture(scope="session")
def farm(rust_photo, no_leaf, tmp_path_factory):
    """A day's photos in two plots: three of rust, a blurred one, one with no leaf, and a file that is no photo."""
    root, rust = tmp_path_factory.mktemp("day") / "farm", Image.open(rust_photo)
    files = {
        "north/a.jpg": stamped(rust, 1, (90, 150)),
        "north/b.jpg": stamped(rust.filter(ImageFilter.GaussianBlur(5)), 8, (91, 150)),
        "=south/a.jpg": stamped(rust.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 8, (93, 152)),
        "=south/b.JPG": stamped(rust),
        "=south/c.jpg": no_leaf.read_bytes(),
        "=south/d.jpg": b"not a photo",
        "=south/.DS_Store": b"",
    }
    for name, content in files.items():
        write_whole(root / name, content)
    return root


@pytest.fixture(scope="session")
def field():
    return load_model("field", "cpu")


@pytest.fixture(scope="session")
def drawing():
    return Path(__file__).parents[1] / "data_samples/drawn_few_spots.jpg"


@pytest.fixture(scope="session")
def drawn_set(tmp_path_factory):
    """A data set of clean and spotted drawings, in folders named as people name them."""
    root = tmp_path_factory.mktemp("sets") / "drawn"
    for split, seeds in {"train": range(6), "valid": range(6, 9), "test": range(9, 12)}.items():
        for name, spots in {"Healthy": 0, "Leaf Spot": 12}.items():
            (root / split / name).mkdir(parents=True)
            for seed in seeds:
                draw_leaf(seed, spots).resize((96, 96)).save(root / split / name / f"{seed}.png")
    return root
