"""The tab's record stores edits of the generated points under a digest, which must never change."""

from pages.ui.state.data_source import compute_points_table_id


def test_points_table_id_matches_released_records():
    options = {"shape": "wave", "size": 400, "noise": 0.15, "seed": 0}
    assert compute_points_table_id(options) == "2887cc4c1c0c6408f336f68081bc228172b8c6406e94ab8de2cdbcba9f390f0f"
