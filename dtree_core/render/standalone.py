"""The viewer as one HTML file, which needs neither a server nor a network."""

import gzip
from base64 import b64encode
from html import escape

import pandas as pd

from dtree_core.data.dataset import Dataset
from dtree_core.errors import check_number, check_type
from dtree_core.model.prediction import convert_cases_to_frame
from dtree_core.model.tree import Tree
from dtree_core.pruning.model_selection import AlphaChoice
from dtree_core.pruning.path import PruningPath

from . import assets
from .catalogue import t, use_language
from .documents.renderers import render_html_page
from .progress import Progress
from .viewer import sheets
from .viewer.track import Kind, ViewOptions, settings, to_json


def to_html(
    model: Tree | PruningPath,
    lang: str = "en",
    *,
    with_rows: bool = True,
    test_set: Dataset | pd.DataFrame | None = None,
    choice: AlphaChoice | None = None,
    alpha: float = 0.0,
    progress: Progress = None,
) -> str:
    """Write an interactive page: a tree that grows step by step, or a pruning path with its slider.

    Parameters
    ----------
    model : Tree or PruningPath
        Of a tree with over 400 nodes, the 400 most important have a card and an explanation.
    lang : {"en", "zh"}
    with_rows : bool
        Whether rows appear as dots and in tables. Without them the page holds only counts, means and thresholds.
    test_set : Dataset or DataFrame, optional
        For a path: rows whose error is shown.
    choice : AlphaChoice, optional
        For a path: the result of `cross_validate_alpha`.
    alpha : float
        For a path: where the slider starts.
    progress : callable, optional
        It receives the fraction of the explanations that are written.

    Returns
    -------
    str
        HTML, to be saved as UTF-8.

    Examples
    --------
    >>> dt.to_html(dt.grow(dt.load("datasets/loan-en.csv")))[:15]
    '<!doctype html>'
    """
    check_type("model", model, Tree, PruningPath)
    with use_language(lang):
        if isinstance(model, Tree):
            tree, kind, sheet = model, "growing", sheets.tree_sheet(model, with_rows, progress)
        else:
            test_rows, initial_alpha = (
                None if test_set is None else convert_cases_to_frame(test_set),
                check_number("alpha", alpha, minimum=0),
            )
            tree, kind, sheet = (
                model.tree,
                "pruning",
                sheets.path_sheet(model, with_rows, test_rows, choice, initial_alpha, progress),
            )
        title = t(f"saved.{kind}", target=", ".join(tree.schema.targets))
        note = t("word.space").join([t(f"saved.hint_{kind}") * bool(sheet["panels"]), str(sheet["note"])])
        return render_viewer_page(title, f'<h1>{escape(title)}</h1><p class="note">{note}</p>', "sheet", to_json(sheet))


def render_viewer_page(title: str, header: str, kind: Kind, scene: str) -> str:
    """Return a complete HTML page with the viewer. `header` is HTML and `scene` is JSON.

    The data is embedded as base64, so that a user's text cannot close the script element.
    """
    data = f'{to_json(settings(kind, kind, 0, ViewOptions()))[:-1]},"scene":{scene}}}'
    encoded_data = b64encode(gzip.compress(data.encode(errors="replace"), 6, mtime=0)).decode()
    script = assets.bundle_script("viewer/web/standalone.js")
    body = (
        f'<header>{header}<button id="present" aria-pressed="false">{t("frame.present")}</button></header>'
        f'<main id="viewer"></main><noscript>{t("saved.needs_scripts")}</noscript>'
        f'<script id="data" type="text/plain">{encoded_data}</script><script type="module">{script}</script>'
    )
    return render_html_page(title, assets.read_asset("viewer/web/standalone.css"), body)
