"""Ids, form metadata and free text are neither features nor the target."""

import pytest

import dtree_core as dt

IDS = (917, 204, 655, 388, 731, 129, 842, 566, 473, 310)
SURVEY = """序号,提交答卷时间,所用时间,来源,来自IP,总分,1、是否住校,2、是否吃早餐,3、想对食堂说的话
1,2025/3/1 8:01:10,35秒,微信,甲地,5,是,是,无
2,2025/3/1 8:07:42,51秒,微信,甲地,5,否,否,多开几个窗口
3,2025/3/1 9:15:03,35秒,链接,乙地,8,是,是,无
4,2025/3/1 9:40:55,20秒,微信,甲地,5,(跳过),是,豆浆太甜
5,2025/3/2 7:12:31,51秒,微信,乙地,8,否,否,(空)
6,2025/3/2 8:30:09,44秒,链接,甲地,5,是,(跳过),无
7,2025/3/2 9:02:48,20秒,微信,甲地,5,(空),否,希望早点开门
8,2025/3/3 7:55:26,35秒,微信,乙地,8,是,否,无
"""


@pytest.mark.parametrize(
    "name",
    [
        "学生ID",
        "用户id",
        "考号",
        "订单号",
        "手机号码",
        "ID号",
        "学生ＩＤ",
        "1、学号（必填）：",
        "Order No.",
        "Loan No",
        "Customer Number",
        "user_id",
    ],
)
def test_id_column_is_neither_feature_nor_target(name):
    rows = "".join(f"{170 + row % 4},{'前后'[row % 2]},{value}\n" for row, value in enumerate(IDS))
    data = dt.load(f"身高,位置,{name}\n{rows}".encode())
    assert (data.features, data.targets) == (("身高",), ("位置",))


@pytest.mark.parametrize("name", ["信号", "paid", "humid", "idle"])
def test_similar_name_is_a_feature(name):
    rows = "".join(f"{value},{'pq'[row % 2]}\n" for row, value in enumerate(IDS))
    assert dt.load(f"{name},y\n{rows}".encode()).features == (name,)


def test_repeated_id_is_neither_feature_nor_target():
    rows = "".join(f"{row % 7},{'pq'[row % 2]},{row * 37 % 150}\n" for row in range(600))
    data = dt.load(f"金额,退货,用户id\n{rows}".encode())
    assert (data.features, data.targets) == (("金额",), ("退货",))


def test_survey_export_keeps_only_answers():
    data = dt.load(SURVEY.encode())
    assert (data.features, data.targets, data.classes) == (("1、是否住校",), ("2、是否吃早餐",), ("是", "否"))
    assert data.categories["1、是否住校"] == ("是", "否")


@pytest.mark.parametrize(("name", "expected_target"), [("comments", "eats"), ("anything else", "anything else")])
def test_free_text_is_never_the_target_without_a_warning(name, expected_target):
    remarks = ["none", "too sweet", "none", "open earlier", "more seats", "none"]
    rows = "".join(f"{'ab'[row % 2]},{'yn'[row % 3 > 0]},{remark}\n" for row, remark in enumerate(remarks))
    with pytest.warns(dt.DataWarning, match=f"The target is taken to be {expected_target}"):
        dt.load(f"hall,eats,{name}\n{rows}".encode())


def test_row_number_check_does_not_overflow():
    assert dt.load(b"x,z,y\n1e308,1,a\n-1e308,1,b\n1e308,2,a\n").features == ("x", "z")
