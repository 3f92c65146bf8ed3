"""The Live page."""

from base64 import b64decode
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from app.cases import case_of, forget_all_but
from app.findings import show_case
from app.inputs import Input
from app.models import card_of, offer_other_models, pick_crop, pick_model, ready_model
from core_models.data.labels import in_words
from core_models.explain.overlays import colour_of
from core_models.live.watcher import Watcher
from core_models.results import Diagnosis, percent

sources = {kind: (Path(__file__).parent / f"camera/camera.{kind}").read_text("utf-8") for kind in ("html", "css", "js")}
camera = st.components.v2.component("camera", html=sources["html"], css=sources["css"], js=sources["js"])


def overlay(seen: Diagnosis) -> dict[str, Any]:
    """What the browser draws over its video. A label that is not sure enough for a headline is not drawn."""
    sure = seen.status == "diagnosed"
    boxes = [
        {
            "xyxy": np.divide(box.xyxy, (seen.size or (1, 1)) * 2).tolist(),
            "text": f"{in_words(box.label)}, {percent(box.score)}" if sure else "Not sure",
            "colour": colour_of(box) if sure else "white",
        }
        for box in seen.leaves
    ]
    return {"verdict": seen.verdict, "boxes": boxes}


@st.fragment
def watch(watcher: Watcher) -> None:
    if (st.session_state.model, st.session_state.crop) != (watcher.model.name, watcher.crop):
        st.rerun()  # a choice that arrives together with a frame runs only this fragment
    frame = st.session_state.get("camera", {}).get("frame")
    live = frame and not frame["frozen"]
    answer = {"id": frame["id"], **overlay(watcher.see(b64decode(frame["jpeg"])))} if live else None
    camera(key="camera", data=answer, on_frame_change=lambda: None)
    if frame and not live:
        forget_all_but([photo := Input(str(frame["id"]), "frame.jpg", b64decode(frame["jpeg"]))])
        case = case_of(photo, watcher.model)
        show_case(case, case.diagnosis(watcher.crop))


st.title("Point the camera at a leaf", anchor=False)
st.caption("Boxes follow the leaves as you move. Freeze a frame for its full diagnosis. No video is stored.")
left, right = st.columns(2, gap="large")
with left:
    name = pick_model()
with right:
    crop = pick_crop(card_of(name))
if model := ready_model(name):
    watch(Watcher(model, crop))
else:
    offer_other_models()
