"""The tables of figures in the README and the docs. Each stands under a line such as `<!-- table: accuracy -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from core_models.evaluation.scores import FIELD_SET, LAB_SET, LEAF_SETS, Scores, stored_scores
from core_models.evaluation.tables import read_study, scored_folders
from core_models.files import write_whole
from core_models.paths import shipped
from core_models.publishing.results import TOMATO

ACCURACY = [
    *((FIELD_SET, figure) for figure in ("top1", "map50", "map75", "map50_95")),
    *((FIELD_SET, figure) for figure in ("diagnosed", "right_when_diagnosed", "refused")),
    (TOMATO, "map50"),
    *((name, "top1") for name in LEAF_SETS[1:]),
    ("not_leaves", "refused"),
]
BESIDE_THE_PAPER = {  # our test set and figure, for each row of the paper's own model in papers.csv
    "convtransnet-s": ("ConvTransNet-S", [(LAB_SET, "top1"), (FIELD_SET, "top1")]),
    "atd-net": ("ATD-Net", [(FIELD_SET, "map50")]),
    "tomformer": ("TomFormer", [(TOMATO, "map50")]),
    "tssc": ("TSSC", [("pea", "top1")]),
}
SPEED = ["input_px", "parameters_m", "multiply_adds_g", "network_ms"]
STUDIES = {
    "timings": [*SPEED, "network_ms_p95", "compiled_ms", "photo_ms", "photo_ms_p95", "peak_memory_mb", "file_mb"],
    "fair-classifiers": ["top1", *SPEED],
    "fair-detectors": ["map50", "top1", *SPEED],
    "ablation-tssc": ["mean", "against_all_on", *SPEED],
    "ablation-atd-net": SPEED,
}
SPEED_TABLES = {  # each column's title and number of decimals
    "peers": {"against": ("Against", 0), "ms": ("Ours, ms", 1), "peer_ms": ("Theirs, ms", 1), "ratio": ("Ratio", 2)},
    "actions": {"small_photos": ("Small photo, s", 2), "phone_photos": ("Phone photo, s", 2)},
    "memory": {"gigabytes": ("Memory, GB", 2), "seconds": ("Seconds", 1)},
    "agreement": {
        "same_status_and_label": ("Same status and top label", 3),
        "top1_change": ("Change in top-1", 3),
        "map50_change": ("Change in mAP50", 3),
    },
}


def pages() -> list[Path]:
    return [shipped("README.md"), *sorted(shipped("docs").rglob("*.md"))]


def with_fresh_tables(text: str) -> str:
    return re.sub(r"(<!-- table: (\S+) -->\n)(\|.*\n)*", lambda found: found[1] + _table(found[2]), text)


def rewrite_tables() -> None:
    for page in pages():
        write_whole(page, with_fresh_tables(page.read_text("utf-8")).encode())


def _table(name: str) -> str:
    if name in STUDIES:
        return _study(read_study(name), STUDIES[name])
    if name in SPEED_TABLES:
        return _speed(read_study(name), SPEED_TABLES[name])
    if name in ("trials", "hidden"):
        table = read_study(name)
        rows = [[title, photos, *map(_number, figures)] for title, photos, *figures in table.itertuples(index=False)]
        return _markdown(["Photos", "Count", *(f"`{column}`" for column in table.columns[2:])], rows)
    scores = {model: stored_scores(folder).test for model, folder in scored_folders().items()}
    if name in BESIDE_THE_PAPER:
        their_name, ours = BESIDE_THE_PAPER[name]
        papers = read_study("papers")
        rows = [
            [
                f"{data}, `{figure}`",
                _figure(scores[name][data], figure),
                f"{theirs.data}: {theirs.figure}",
                theirs.value,
            ]
            for (data, figure), theirs in zip(ours, papers[papers.model == their_name].itertuples(), strict=True)
        ]
        return _markdown(["Our test set", "Measured here", "The paper's test set", "The paper's figure"], rows)
    if name == "headline":
        figures = [(FIELD_SET, "top1"), (FIELD_SET, "map50"), (LAB_SET, "top1"), ("pea", "top1")]
        rows = [[f"`{m}`", *(_figure(sets.get(data), f, False) for data, f in figures)] for m, sets in scores.items()]
        return _markdown(["Model", "PlantDoc top-1", "PlantDoc mAP50", "PlantVillage top-1", "Pea top-1"], rows)
    rows = [[data, f"`{f}`", *(_figure(sets.get(data), f) for sets in scores.values())] for data, f in ACCURACY]
    return _markdown(["Test set", "Figure", *(f"`{model}`" for model in scores)], rows)


def _figure(scores: Scores | None, name: str, with_interval: bool = True) -> str:
    if not scores or (value := getattr(scores, name)) is None:
        return "–"
    return _number(value, *scores.intervals.get(name, ()) if with_interval else ())


def _study(table: pd.DataFrame, columns: list[str]) -> str:
    def cell(row: pd.Series, column: str) -> str:
        if pd.isna(value := row[column]):
            return "–"
        if f"{column}_low" in row:
            return _number(value, row[f"{column}_low"], row[f"{column}_high"])
        return (
            f"{value:.{1 if column.endswith(('ms', 'p95', 'mb')) else 3}f}" if isinstance(value, float) else str(value)
        )

    rows = [[row.model, *(cell(row, column) for column in columns)] for _, row in table.iterrows()]
    return _markdown([f"On {table.hardware[0]}", *(f"`{column}`" for column in columns)], rows)


def _speed(table: pd.DataFrame, columns: dict[str, tuple[str, int]]) -> str:
    def cell(value: str | float, decimals: int) -> str:
        return value if isinstance(value, str) else "–" if pd.isna(value) else f"{value:z.{decimals}f}"

    rows = [[row.what, *(cell(row[key], form[1]) for key, form in columns.items())] for _, row in table.iterrows()]
    return _markdown([f"On {table.hardware[0]}", *(title for title, _ in columns.values())], rows)


def _number(value: float, *interval: float) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.3f}" + (" ({:.2f}–{:.2f})".format(*interval) if interval else "")


def _markdown(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in [titles, ["---"] * len(titles), *rows])
