import numpy as np
import onnxruntime
import pytest
from scipy.special import softmax

from core_models import load_model
from core_models.data.drawings import draw_blank, draw_leaf
from core_models.inference.registry import shipped_models
from tests.helpers import ROOT, in_fp32, leaflens


@pytest.mark.parametrize("name", shipped_models())
def test_an_exported_model_agrees_at_any_batch_size(name, tmp_path, rust_photo):
    file, model = tmp_path / "model.onnx", in_fp32(load_model(name, "cpu"))
    assert leaflens("export", name, "--out", file) == 0
    assert "exists" in leaflens("export", name, "--out", file)
    assert bytes(ROOT) not in file.read_bytes()

    session, looks = (
        onnxruntime.InferenceSession(file),
        [*map(model.look, (draw_leaf(1, 9), draw_blank(0), rust_photo))],
    )
    for batch in (looks, looks[:1]):
        chances, leaves, *found, sure = session.run(None, {"pixels": np.stack([look.pixels for look in batch])})
        assert leaves.tolist() == [model.glance(look, "").status != "not_a_leaf" for look in batch]
        assert sure.tolist() == [model.glance(look, "").status == "diagnosed" for look in batch]
        assert len(found) == 3 * model.finds_boxes
        for number, outputs in enumerate(look.outputs for look in batch):
            expected = softmax(outputs.logits / model.card.calibration.temperature)
            assert chances[number] == pytest.approx(expected, abs=0.002)
            if found:
                assert found[0][number] == pytest.approx(outputs.boxes, abs=0.002)
