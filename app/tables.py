"""Tables of figures, with titles that a person can read and a CSV of each."""

from functools import partial

import pandas as pd
import streamlit as st

from core_models.evaluation.tables import as_csv

COLUMNS = {  # in the order shown: title, number format
    "model": ("Model", None),
    "top1": ("Top-1", "%.3f"),
    "map50": ("mAP50", "%.3f"),
    "mean": ("Mean", "%.3f"),
    "against_all_on": ("Against all on", None),
    "photo_ms": ("Photo to answer, ms", "%.1f"),
    "compiled_ms": ("Network compiled, ms", "%.1f"),
    "network_ms": ("Network in torch, ms", "%.1f"),
    "photos_per_second": ("Photos a second", "%.1f"),
    "parameters_m": ("Parameters, M", "%.3f"),
    "trained_m": ("Trained, M", "%.3f"),
    "multiply_adds_g": ("Multiply-adds, G", "%.3f"),
    "file_mb": ("File, MB", "%.1f"),
    "peak_memory_mb": ("Peak memory, MB", "%.0f"),
    "photo_ms_p95": ("Photo to answer, 95th percentile", "%.1f"),
    "network_ms_p95": ("Network, 95th percentile", "%.1f"),
    "map75": ("mAP75", "%.3f"),
    "map50_95": ("mAP50-95", "%.3f"),
    "input_px": ("Input, px", "%d"),
    "pretraining": ("Pretraining", None),
    "teacher": ("Teacher", None),
    "training_views": ("Training views", "localized"),
}


def show_figures(table: pd.DataFrame, name: str) -> None:
    """Each figure is followed by its interval. The CSV has every column, under its own name."""
    shown = {}
    for column in [column for column in COLUMNS if column in table and table[column].notna().any()]:
        shown[column] = table[column]
        if f"{column}_low" in table:
            ends = zip(table[f"{column}_low"], table[f"{column}_high"], strict=True)
            shown[f"{COLUMNS[column][0]}, 95%"] = [f"{a:.3f} to {b:.3f}" if pd.notna(a) else None for a, b in ends]
    config = {
        column: st.column_config.NumberColumn(title, format=form) if form else title
        for column, (title, form) in COLUMNS.items()
    }
    pinned = {"model": st.column_config.TextColumn("Model", pinned=True)}
    st.dataframe(pd.DataFrame(shown), hide_index=True, column_config=config | pinned, placeholder="", height="content")
    offer_csv(table, name)


def offer_csv(table: pd.DataFrame, name: str) -> None:
    make = partial(str.encode, as_csv(table), "utf-8-sig")
    st.download_button(
        "Table as CSV",
        make,
        f"{name}.csv",
        "text/csv",
        key=f"csv_{name}",
        on_click="ignore",
        icon=":material/download:",
    )
