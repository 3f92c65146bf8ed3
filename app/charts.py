"""The Plotly figures."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core_models.data.labels import in_words
from core_models.survey.store import Entry
from core_models.survey.summary import UNCERTAIN

if TYPE_CHECKING:
    from core_models.evaluation.outcomes import Curve

COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]  # Okabe and Ito's
GREEN = "#1B6B4A"
CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["lasso2d", "select2d"]}


def _figure(traces: list[go.Scatter | go.Heatmap | go.Violin], x: str, y: str, height: int = 380) -> go.Figure:
    layout = {"xaxis_title": x, "yaxis_title": y, "height": height, "colorway": COLOURS}
    return go.Figure(traces).update_layout(layout, margin={"t": 30, "b": 0}, legend={"orientation": "h", "y": -0.2})


def _title(label: str) -> str:
    """Plotly reads some tags in its text."""
    return escape(in_words(label), quote=False)


def model_scatter(table: pd.DataFrame, x: str, y: str, x_title: str, y_title: str) -> go.Figure:
    """A named point for each model, with the 95% interval of `y`."""
    bars = {"array": table[f"{y}_high"] - table[y], "arrayminus": table[y] - table[f"{y}_low"], "thickness": 1}
    points = go.Scatter(
        x=table[x],
        y=table[y],
        error_y=bars,
        text=[f" {escape(name)}" for name in table.model],
        mode="markers+text",
        textposition=["top right" if rank % 2 else "bottom right" for rank in table[y].rank(method="first") - 1],
        marker={"size": 11, "color": GREEN},
        cliponaxis=False,
    )
    return _figure([points], x_title, y_title).update_layout(margin_r=110)


def confusion_matrix(counts: pd.DataFrame, shares: bool) -> go.Figure:
    """Each filled cell has an unseen marker with its row and column, since a heatmap reports no clicks."""
    values = counts.to_numpy()
    of_row = values / values.sum(1, keepdims=True)
    depth = np.sqrt(of_row if shares else values / values.max())  # so that a single mistake still shows
    rows, columns = values.nonzero()
    truths, predictions = ([_title(label) for label in labels] for labels in (counts.index, counts.columns))
    cell = int(np.clip(760 / max(values.shape), 19, 56))
    heat = go.Heatmap(
        z=depth, zmin=0, zmax=1, colorscale=["#F4F7F4", "#4FB286"], showscale=False, xgap=1, ygap=1, hoverinfo="skip"
    )
    markers = go.Scatter(
        x=columns.tolist(),
        y=rows.tolist(),
        mode="markers+text",
        text=[f"{100 * of_row[at]:.0f}" if shares else str(values[at]) for at in zip(rows, columns, strict=True)],
        textfont={"size": 10 if cell < 24 else 13, "color": "black"},
        hovertext=[
            f"Truth: {truths[r]}<br>Answer: {predictions[c]}<br>{values[r, c]}, or {of_row[r, c]:.0%} of the row"
            for r, c in zip(rows, columns, strict=True)
        ],
        hoverinfo="text",
        marker={"symbol": "square", "size": cell - 2, "color": "rgba(0,0,0,0)"},
        selected={"marker": {"color": COLOURS[1]}},
        unselected={"textfont": {"color": "black"}, "marker": {"opacity": 1}},
    )
    figure = _figure([heat, markers], "Answer", "Truth", cell * len(truths) + 250)
    axis = {"showgrid": False, "zeroline": False, "fixedrange": True, "tickfont_size": 11, "tickmode": "array"}
    figure.update_xaxes(axis, tickvals=list(range(len(predictions))), ticktext=predictions, tickangle=-90, side="top")
    figure.update_yaxes(axis, tickvals=list(range(len(truths))), ticktext=truths)
    ranges = {"xaxis_range": (-0.5, len(predictions) - 0.5), "yaxis_range": (len(truths) - 0.5, -0.5)}
    return figure.update_layout(
        ranges, width=cell * len(predictions) + 250, margin={"l": 240, "t": 240, "r": 10, "b": 10}
    )


def precision_recall(curves: Mapping[str, Curve]) -> go.Figure:
    lines = [
        go.Scatter(x=c.recall, y=c.precision, mode="lines", name=f"{_title(label)}, AP {c.average_precision:.2f}")
        for label, c in curves.items()
    ]
    figure = _figure(lines, "Recall", "Precision", 460)
    return figure.update_layout(xaxis_range=(0, 1.02), yaxis_range=(0, 1.02), showlegend=True)


def violins(rows: pd.DataFrame, labels: list[str], title: str) -> go.Figure:
    shapes = [
        go.Violin(x=rows.true_probability[rows.truth == label], name=_title(label), spanmode="hard", points="all")
        for label in labels
    ]
    figure = _figure(shapes, title, "", 460).update_traces(bandwidth=0.05, pointpos=0, marker_size=4, width=0.9)
    return figure.update_layout(xaxis_range=(-0.02, 1.02), yaxis_autorange="reversed", showlegend=False)


def reliability_diagram(bins: pd.DataFrame) -> go.Figure:
    ideal = go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line={"dash": "dot", "color": "grey"}, hoverinfo="skip")
    sizes = 6 + 24 * np.sqrt(bins.photos / bins.photos.sum())
    counts = [f"{count} photos" for count in bins.photos]
    found = go.Scatter(x=bins.confidence, y=bins.accuracy, text=counts, name="", marker={"size": sizes, "color": GREEN})
    return _figure([ideal, found], "Stated probability", "Share right").update_layout(showlegend=False)


def accuracy_against_share(curve: pd.DataFrame) -> go.Figure:
    line = go.Scatter(x=curve.share, y=curve.accuracy, mode="lines", line_color=GREEN)
    return _figure([line], "Share of photos answered, surest first", "Share right")


def training_curves(curve: pd.DataFrame, columns: list[str], title: str) -> go.Figure:
    return _figure([go.Scatter(x=curve.step, y=curve[name], name=escape(name)) for name in columns], "Step", title)


def photo_map(entries: Sequence[Entry]) -> go.Figure:
    """North is up and both axes have one scale, with no map tiles behind."""
    places = pd.DataFrame([entry.position for entry in entries], columns=["north", "east"]).assign(
        label=[entry.answer or UNCERTAIN for entry in entries],
        text=[escape(f"{entry.plot}: {entry.diagnosis.file}") for entry in entries],
    )
    points = [
        go.Scatter(x=p.east, y=p.north, text=p.text, mode="markers", marker_size=10, **_style(label, places.label))
        for label, p in places.groupby("label")
    ]
    figure = _figure(points, "Longitude", "Latitude", 460).update_layout(showlegend=True)
    return figure.update_yaxes(scaleanchor="x", scaleratio=1 / np.cos(np.radians(places.north.mean())))


def trend(days: pd.DataFrame) -> go.Figure:
    """A day with none of a label is a zero, not a gap."""
    counts = days.pivot(index="day", columns="label", values="photos").fillna(0).astype(int)
    totals, unsure = counts.sum(axis=1), days.groupby("day").uncertain.first()
    lines = [
        go.Scatter(
            x=counts.index,
            y=photos / totals,
            text=[f"{n} of {total}; {u} uncertain" for n, total, u in zip(photos, totals, unsure, strict=True)],
            mode="lines+markers",
            **_style(label, days.label),
        )
        for label, photos in counts.items()
    ]
    figure = _figure(lines, "", "Share of the day's photos", 460).update_layout(showlegend=True)
    return figure.update_yaxes(tickformat=".0%", rangemode="tozero")


def _style(label: str, labels: pd.Series) -> dict[str, Any]:
    """Shape as well as colour, since there may be more labels than colours."""
    number = sorted(set(labels)).index(label)
    colour, symbol = ("grey", "circle-open") if label == UNCERTAIN else (COLOURS[number % len(COLOURS)], number)
    return {"name": _title(label), "marker_color": colour, "marker_symbol": symbol}
