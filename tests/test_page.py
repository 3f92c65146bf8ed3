import os
import time

from streamlit.testing.v1 import AppTest

from app.storage import IDLE_DAYS, drop_idle_visitors
from core_models.diagnosis import Model
from core_models.paths import cache_folder
from tests.helpers import ROOT


def test_no_slider_view_or_crop_runs_the_network_again(monkeypatch):
    page = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=120).run()
    next(button for button in page.button if "few spots" in button.label).click().run()
    assert page.header

    monkeypatch.setattr(Model, "look", None)
    for number in range(len(page.slider)):
        page.slider[number].set_value(0.1).run()
    for view in ("Texture", "Confidence", "Grad-CAM"):
        page.segmented_control(key="view").set_value(view).run()
        assert not page.exception
    page.selectbox(key="crop").set_value("grape").run()
    assert not page.exception
    assert all(option.count("Grape") for option in page.selectbox[-1].options)


def test_only_an_idle_visitors_folder_is_dropped():
    idle, recent = (cache_folder() / "visitors" / name for name in ("idle", "recent"))
    for folder, days in ((idle, IDLE_DAYS + 0.1), (recent, IDLE_DAYS - 0.1)):
        (folder / "survey").mkdir(parents=True)
        os.utime(folder, (time.time() - days * 86400,) * 2)
    drop_idle_visitors()
    assert (idle.exists(), recent.exists()) == (False, True)
