"""A fault of the machine gets a message, and leaves nothing half-written."""

import errno
from pathlib import Path

import pytest
import torch
from streamlit.testing.v1 import AppTest

from core_models.diagnosis import Model
from tests.helpers import ROOT, leaflens


@pytest.fixture
def full_gpu(monkeypatch):
    def look(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")

    monkeypatch.setattr(Model, "look", look)


def test_a_command_says_that_the_gpu_is_full(full_gpu, drawing):
    assert "The GPU is out of memory" in leaflens("diagnose", drawing)


def test_a_page_says_that_the_gpu_is_full(full_gpu):
    page = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=120).run()
    next(button for button in page.button if "few spots" in button.label).click().run()
    assert not page.exception
    assert "The GPU is out of memory" in page.error[0].value


def test_a_full_disk_leaves_no_model_and_the_run_can_be_repeated(drawn_set, tmp_path, monkeypatch):
    write = Path.write_bytes

    def write_a_little(file, content):
        write(file, content[:100_000])
        if len(content) > 100_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    command = ["train", "tssc", drawn_set, "--recipe", "small", "--set", "steps=2", "--out", tmp_path]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_a_little)
        assert "No space left on device" in leaflens(*command)
    assert [file.name for file in tmp_path.iterdir()] == ["unfinished.json"]
    assert leaflens(*command) == 0
