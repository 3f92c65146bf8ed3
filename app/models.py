"""Pick a model and a crop, and load the model when it is first needed."""

from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st
from PIL import Image

from app.storage import own_models
from app.text import plain
from core_models import LeafLensError, load_model
from core_models.data.labels import crops_in, in_words
from core_models.evaluation.scores import FIELD_SET, stored_scores
from core_models.inference.card import CARD_FILE, Card, read_card
from core_models.inference.registry import model_folder, models_in, network_entry, shipped_models

if TYPE_CHECKING:
    from core_models.diagnosis import Model


def card_of(name: str) -> Card:
    return read_card(model_folder(name))


def describe(name: str) -> str:
    """What the model is good for, and how often it was right on field photos."""
    if name not in shipped_models():
        return f"Your own model, with {len(card_of(name).labels)} labels. Score it on other photos on the Errors page."
    scores = stored_scores(model_folder(name)).test[FIELD_SET]
    return f"{network_entry(card_of(name).network).summary} Right on {scores.top1:.0%} of {scores.photos} field photos."


def title_of(name: str) -> str:
    return f"{Path(name).name} (yours)" if Path(name).is_absolute() else name


def usable_models() -> list[str]:
    """The shipped ones, and those of the visitor's own whose cards can be read."""
    names = shipped_models()
    for name in models_in(own_models()):
        try:
            card_of(name)
            names.append(name)
        except LeafLensError as error:
            st.warning(plain(str(error)))
    return names


def pick_model() -> str:
    name = st.selectbox("Model", usable_models(), format_func=title_of, key="model", persist_state="session")
    st.caption(describe(name))
    return name


def pick_crop(card: Card) -> str | None:
    crops = crops_in(card.labels)
    crop = st.selectbox("Crop (optional)", crops, index=None, format_func=in_words, placeholder="Any crop", key="crop")
    st.caption("Naming the crop rules out the other crops' diseases.")
    return crop


def ready_model(name: str) -> Model | None:
    """The loaded model. If it cannot be had, the page says why."""
    notice, models = st.empty(), st.session_state.setdefault("models", {})
    try:
        version = name, (model_folder(name) / CARD_FILE).stat().st_mtime_ns  # a folder may be trained anew
        if version not in models:
            if backbone := card_of(name).backbone:
                from core_models.inference.backbones import backbone_file

                text = f"Downloading the model's backbone ({backbone.megabytes} MB). This happens once."
                backbone_file(backbone, lambda share: notice.progress(share, text))
            with notice:
                models[version] = _shared_model(*version)
            notice.empty()
    except LeafLensError as error:
        notice.error(plain(str(error)), icon=":material/cloud_off:")
        return None
    return models[version]


def offer_other_models() -> None:
    """For when the picked model could not be loaded."""
    with st.container(horizontal=True):
        st.button("Try again", type="primary")
        for name in shipped_models():
            if not card_of(name).backbone:
                st.button(
                    f"Use {name}, which needs no download", on_click=st.session_state.update, kwargs={"model": name}
                )


@st.cache_resource(max_entries=10, show_spinner="Loading the model. The first time, it is compiled for this machine…")
def _shared_model(name: str, changed: int) -> Model:
    model = load_model(name)
    model.look(Image.new("RGB", (8, 8)))  # a first pass is slow, and would be timed as the user's photo
    return model
