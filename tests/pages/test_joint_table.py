import pytest

from tests.support.app import AppDriver

JOINT_URL_PREFIX = "/entropy?topic=joint&from=typed&joint="


@pytest.mark.parametrize("cell", ["1\xa01/2", "1½", "3\xa0/\xa02"])
def test_cell_accepts_mixed_number(cell):
    assert "add up to 2.5" in AppDriver(f"{JOINT_URL_PREFIX}{cell} 1").text


def test_cell_with_two_numbers_is_rejected():
    assert "1 2" in AppDriver(f"{JOINT_URL_PREFIX}1\xa02 1").errors[0]


def test_adding_row_or_column_keeps_probabilities():
    driver = AppDriver(f"{JOINT_URL_PREFIX}0.1 0.2|0.3 0.4").click("+ Row").click("+ Column")
    assert driver.query["joint"] == "0.1 0.2 0|0.3 0.4 0|0 0 0"
    assert "These add up to 1." in driver.text


def test_link_keeps_the_largest_table():
    joint = "|".join([" ".join(["12"] * 40)] * 40)
    driver = AppDriver(JOINT_URL_PREFIX + joint)
    assert driver.query["joint"] == joint
    assert "19200" in driver.text


def test_link_to_oversized_table_is_rejected():
    assert "at most 40 rows" in AppDriver(JOINT_URL_PREFIX + "|".join(["1 2"] * 41)).errors[0]
