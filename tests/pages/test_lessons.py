"""The text and results of the Entropy, Grow, Prune, Compare, Predict, Forest and Practice pages."""

import re

import pytest

import dtree_core as dt
from dtree_core.render.catalogue import use_language
from dtree_core.render.documents import exercises
from tests.support.app import AppDriver


class TestEntropy:
    @pytest.mark.parametrize(
        ("typed", "expected"),
        [
            ("9，5", "their sum, 14"),
            ("9/14 5/14", "add up to 1."),
            ("0.64 0.355", "not quite 1"),
            ("4.5; 2.5", "to 7, not 1"),
        ],
    )
    def test_distribution_accepts_counts_decimals_and_fractions(self, typed, expected):
        driver = AppDriver("/entropy").set("p", typed)
        assert expected in driver.text
        assert driver.formula_results == ["0.940"]

    def test_uniform_distribution_shows_maximum_entropy_in_nats(self):
        driver = AppDriver("/entropy?p=1 2 5&unit=nats").click("Make it uniform")
        assert "log 3 = 1.099 nats" in driver.text

    @pytest.mark.parametrize("typed", ["9 six", "1 -2", "0 0", "", "1/0", "0,5 0,25"])
    def test_invalid_distribution_shows_one_error(self, typed):
        assert len(AppDriver("/entropy").set("p", typed).errors) == 1

    def test_three_mutual_information_formulas_agree(self):
        driver = AppDriver("/entropy?topic=joint").set("x", 2)
        assert [element[-6:] for element in driver.formulas if element.startswith("I(X;Y)")] == ["=0.420"] * 3

    def test_joint_view_explains_different_gain_on_grow_page(self):
        assert "14/17, which gives 0.252" in AppDriver("/entropy?topic=joint&data=watermelon-missing").text
        assert "only its 624 training rows" in AppDriver("/entropy?topic=joint&data=titanic").text
        assert AppDriver("/entropy?data=tennis").click("Count the table").formula_results == ["0.940"]

    def test_typed_table_can_be_resized(self):
        driver = AppDriver("/entropy?topic=joint&from=typed&joint=1/2 0|0 1/2")
        assert "I(X;Y) = 1.000" in driver.text
        assert driver.click("+ Row").click("− Column").query["joint"] == "1/2|0|0"

    def test_infinity_is_explained(self):
        assert "Outcome 3 happens under P" in AppDriver("/entropy?topic=two").set("model", "1 1 0").text


class TestGrow:
    @pytest.mark.parametrize(
        ("query", "expected"),
        [
            ("step=1", "has_job has the greatest information gain, 0.918"),
            ("step=2", "All its rows have one class"),
            ("data=watermelon&step=1", "It ties with umbilicus, surface; the leftmost column wins"),
            ("data=watermelon-validation", "It ties with color, and comes first in the order of preference"),
            ("data=xor", "No feature has any gain here"),
            ("data=xor", "Classes tie here"),
            ("data=xor&algorithm=cart", "CART goes on"),
            ("epsilon=0.5", "scores 0.420, which is under ε = 0.5"),
            ("max_depth=1&step=1", "max_depth = 1"),
            ("min_samples_leaf=8", "min_samples_leaf = 8"),
            ("min_samples_split=10&step=1", "min_samples_split = 10"),
            ("min_weight_fraction_leaf=0.45", "min_weight_fraction_leaf = 0.45"),
            ("min_impurity_split=0.95&step=1", "Its impurity, 0.918, is low enough"),
            ("min_impurity_decrease=0.5", "by only 15/15 × 0.420 = 0.420"),
            ("max_leaf_nodes=2&step=1", "max_leaf_nodes = 2"),
            ("max_features=2", "Only these features were drawn"),
            ("class_weight=balanced", "Weight"),
            ("data=golf&algorithm=j48", "below average gain"),
            ("data=golf&algorithm=j48&step=1", "The midpoint 77.5 is lowered to 75"),
            ("data=golf&algorithm=j48&min_cases=6", "fewer than two branches with 6 rows"),
            ("data=watermelon-missing&candidate=0", "known for 14 of 17"),
            ("algorithm=cart&candidate=3&work=cuts", "credit = good 0.474"),
            ("data=ten-points", "x ≤ 5.5 3.359"),
            ("work=latex", r"g(D,A) &= H(D) - H(D|A)"),
            ("data=watermelon&order=level&step=2", "At texture = slightly blurry"),
            ("data=watermelon&order=best&step=2", "At texture = clear"),
        ],
    )
    def test_step_explains_its_decision(self, query, expected):
        assert expected in AppDriver(f"/grow?{query}").text

    def test_pseudocode_highlights_deciding_line(self):
        assert 'picked"><td>5. If the score' in AppDriver("/grow?data=xor&work=code").markup

    def test_guess_mode_hides_gains_until_guess(self):
        driver = AppDriver("/grow?mode=guess")
        assert "0.420" not in driver.text
        assert "Not a leaf" in driver.click("None: it is a leaf").text
        assert "0.420" in driver.text

    def test_sample_interactions_work_in_chinese(self):
        assert "不是叶结点" in AppDriver("/grow?mode=guess", locale="zh-CN").click("都不选").text
        assert "你的树 2 1" in AppDriver("/grow?mode=build&lang=zh").click("按它划分").text
        driver = AppDriver("/data?show=test&lang=zh").upload(
            "年龄,有工作,有自己的房子,信贷情况,类别\n青年,否,否,好,是\n", slot=1
        )
        assert driver.navigate("/prune").figures["测试误差"] == "100.0%"

    def test_manual_tree_is_not_pruned_or_scored_as_another(self):
        driver = AppDriver("/grow?data=watermelon&alpha=4&mode=build&candidate=0").click("Split on it")
        assert "Your tree, unpruned" in driver.navigate("/predict").set("use", "scores").text
        assert "Cross-validated" not in driver.text

    def test_manual_tree_persists_across_pages(self):
        driver = AppDriver("/grow?mode=build&candidate=0").click("Split on it").click("Make a leaf")
        assert "Your tree 3 1 33.3%" in driver.text
        assert "Your tree 6 2 13.3%" in driver.set("finish", True).text
        assert driver.navigate("/prune").figures["Leaves |T|"] == "6"
        assert "age = young no" in driver.navigate("/predict").set("use", "rules").text
        assert "Your tree 7 2 0.0%" in driver.navigate("/grow").click("Undo").text
        assert "edits" not in driver.click("Discard my tree").query

    def test_inapplicable_edits_are_kept_and_reported(self):
        driver = AppDriver("/grow?mode=build&candidate=0").click("Split on it")
        assert "0 fit the present settings" in driver.navigate("/data").set("features", [1, 2]).navigate("/grow").text

    def test_options_are_offered_only_where_they_apply(self):
        def list_option_keys(query):
            driver = AppDriver(f"/grow?{query}").expand("limits")
            first = {element.key.split(":")[0] for element in driver.app.number_input}
            driver.expand("more")
            return first | {element.key.split(":")[0] for element in (*driver.app.selectbox, *driver.app.toggle)}

        special = {"min_cases", "categories", "empty_branches", "class_weight"}
        assert list_option_keys("algorithm=j48") & special == {"min_cases", "class_weight"}
        assert list_option_keys("algorithm=id3") & special == {"empty_branches", "class_weight"}
        assert list_option_keys("data=mpg") & special == {"categories"}


class TestPrune:
    def test_loan_tree_matches_textbook_alphas(self):
        default_driver = AppDriver("/prune?alpha=8")
        assert "ccp_alpha" not in default_driver.figures
        assert not re.search("likelihood|two methods", default_driver.text)
        assert "two methods disagree" in default_driver.set("method", "retraction").text
        driver = AppDriver("/prune?alpha=8&detail=1")
        assert [driver.figures[name] for name in ("Leaves |T|", "Cα(T)", "ccp_alpha")] == ["1", "22.564", "0.533"]
        assert "root at α = 7.282; bottom-up pruning, which merges only sibling leaves, at 8.265" in driver.text
        assert "regularised maximum likelihood" in driver.text
        assert driver.set("method", "retraction").figures["Cα(T)"] == "24.000"

    @pytest.mark.parametrize(
        "query", ["data=titanic", "data=mpg", "data=lenses&method=merge", "data=lenses&cost=error"]
    )
    def test_every_subtree_has_slider_stop(self, query):
        track = AppDriver(f"/prune?{query}").player["track"]
        states = [track["stops"][tick]["state"] for tick in track["ticks"]]
        assert states == list(range(len(states)))
        assert track["stops"][-1]["figures"][0] == "1"

    def test_cross_validation_selects_smaller_tree_with_lower_test_error(self):
        driver = AppDriver("/prune?data=points&size=2000&cv=1&folds=5")
        full = driver.figures
        best, simplest = (driver.click(label).figures for label in ("Minimum", "1-SE rule"))
        assert int(simplest["Leaves |T|"]) <= int(best["Leaves |T|"]) < int(full["Leaves |T|"]) / 5
        assert float(best["Test error"][:-1]) < float(full["Test error"][:-1]) - 4

    def test_validation_pruning_matches_zhou_example(self):
        def open_review(query):
            return AppDriver(f"/prune?data=watermelon-validation&{query}")

        assert "As a leaf 1 3/7 = 42.9%right: 4 As a subtree 2 4/7 = 57.1%right: 3" in open_review("judged=0").text
        assert (
            "As a leaf 4 4/7 = 57.1%right: 3 Split once 2 2/7 = 28.6%right: 5"
            in open_review("method=pre&judged=0").text
        )
        assert [open_review(f"method={when}").figures["Validation error"] for when in ("pre", "post")] == ["28.6%"] * 2

    def test_pruning_position_resets_when_tree_or_method_changes(self):
        driver = AppDriver("/predict?data=titanic&method=post&judged=3")
        assert "only part of the way" in driver.text
        assert "judged" not in driver.set("algorithm", "cart").query
        assert "alpha" not in AppDriver("/prune?method=merge&alpha=0.1").set("method", "optimal").query

    def test_displayed_alpha_prunes_node(self):
        assert "is pruned at α = 7.282133" in AppDriver("/prune?alpha=7.282").text
        assert AppDriver("/prune?alpha=7.282133").figures["Leaves |T|"] == "1"

    def test_validation_methods_offer_a_hold_out(self):
        assert "Decisions" in AppDriver("/prune?data=lenses&method=post").click("Use 30%").text

    def test_full_c45_default_tree_matches_weka(self):
        assert AppDriver("/prune?data=votes&algorithm=j48&holdout=0").figures["Leaves |T|"] == "6"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("data=watermelon", "The trees first differ at texture = clear"),
        ("rival=cart", "The two trees are the same"),
        ("rival=id3&rival_depth=1", "The trees first differ at owns_house = no"),
        ("data=tennis", "CART (binary) 7 4 0.0%"),
        ("experiment=id", "C4.5 avoids the id at the root"),
        ("experiment=id&data=tennis", "C4.5 splits on the id: the id's gain ratio is 0.247, against 0.156 for Outlook"),
        ("experiment=id&data=tennis", "Full C4.5 refuses the id"),
        ("experiment=rescale&data=iris", "Every row goes the same way"),
        ("experiment=rescale", "no numeric feature"),
        ("experiment=xor&data=tennis", "The greedy choice misses them"),
        ("experiment=drop&data=points", "The trees first differ at"),
    ],
)
def test_compare_page_reports_expected_finding(query, expected):
    assert expected in AppDriver(f"/compare?{query}").expand("all algorithms").text


class TestPredict:
    def test_prediction_lists_conditions_on_path(self):
        driver = AppDriver("/predict?row=3")
        assert "Because owns_house = no and has_job = yes" in driver.text
        assert driver.player["lit"] == [0, 1, 4]
        driver.set("case1", 0).set("case2", -2)
        assert driver.formulas[0].endswith("=0.600×1.000+0.400×0=0.600")
        assert driver.player["marked"] is None
        assert "never saw this value" in driver.set("case2", -1).text

    def test_binary_feature_condition_uses_case_value(self):
        assert "Because owns_house = yes." in AppDriver("/predict?algorithm=cart&row=4").text

    def test_conditions_on_one_feature_are_merged(self):
        assert "Because 3.5 < x (4) ≤ 4.5." in AppDriver("/predict?data=ten-points&row=4").text

    def test_perfect_fit_has_no_rounding_error(self):
        assert "Training 279 0 1.000" in AppDriver("/predict?data=mpg&use=scores&folds=2&fractional_rows=textbook").text

    def test_prediction_uses_pruned_tree(self):
        assert (
            "pruned at α = 3.000: |T| = 4 of 8" in AppDriver("/prune?data=watermelon&alpha=3").navigate("/predict").text
        )

    def test_uploaded_cases_are_validated_and_predicted(self):
        driver = AppDriver("/predict?use=cases").upload("age,credit,has_job\nold,good,no\n")
        assert "owns_house" in driver.errors[0]
        driver.upload("Owns House,credit,has_job,age\nYES,good,no,old\n?,fair,no,old\n")
        assert driver.app.dataframe[0].value.iloc[:, :3].to_numpy().tolist() == [["yes", 0, 1], ["no", 0.6, 0.4]]

    def test_unlabelled_rows_are_offered_as_cases(self):
        driver = AppDriver("/data").upload("x,y\na,p\nb,q\na,p\nb,\n").navigate("/predict").set("use", "cases")
        assert driver.app.dataframe[0].value.iloc[:, 0].tolist() == ["q"]

    def test_rules_and_scores_cover_training_rows(self):
        assert "15 meet exactly one rule, 0 meet several, and 0 meet none" in AppDriver("/predict?use=rules").text
        assert "Training 15 100.0% 60.0%" in AppDriver("/predict?use=scores").text

    @pytest.mark.parametrize(
        "query",
        [
            "data=titanic&alpha=3&class_weight=balanced&seed=4&max_features=sqrt",
            "data=watermelon-validation&lang=zh&judged=1",
            "data=points&shape=circle&algorithm=j48",
            "data=mpg&bins=7*3&kinds=0*category&features=0_3&method=merge&alpha=0.2",
            "data=linnerud&max_depth=2",
            "data=iris&edits=none*0*5.5*_1***&finish=1",
        ],
    )
    def test_exported_script_reproduces_tree(self, query, capsys):
        script, text = (element.value for element in AppDriver(f"/predict?use=export&{query}").app.code)
        capsys.readouterr()
        exec(script, {})
        assert capsys.readouterr().out.strip() == text
        assert len(text.splitlines()) > 2


class TestForest:
    def test_forest_beats_full_tree_on_noisy_points(self):
        text = AppDriver("/forest?data=points&size=2000&n_estimators=30").text
        forest, full = (float(text.split(name)[1].split("%")[0]) for name in ("Forest, test set", "One full tree"))
        assert forest < full - 3

    def test_vote_and_member_views_show_trees_and_sampled_features(self):
        assert AppDriver("/forest?data=iris&n_estimators=7&view=vote").markup.count("<span data-pick") == 7
        assert AppDriver("/forest?data=iris&view=member&member=3").text.count("not drawn") == 2


class TestPractice:
    with use_language("en"):
        exercise = dt.practice.make_exercise(exercises.build_story(5), "gain", 1, 5)

    def test_wrong_answer_gets_diagnosis_then_hint_then_solution(self):
        conditional, gain = (f"{part.answer:.3f}" for part in self.exercise.parts)
        driver = AppDriver("/practice?exercise=gain&number=5").set("answer0", conditional).set("answer1", conditional)
        assert driver.markup.count('class="dt-right"') == 1
        assert "takes the conditional entropy for the gain" in driver.text
        assert "Make a table" in driver.click("Give me a hint").text
        assert gain not in driver.formula_results
        assert gain in driver.click("Show the worked solution").formula_results

    def test_answers_persist_across_language_change(self):
        driver = AppDriver("/practice?exercise=gain&number=5").set("answer0", f"{self.exercise.parts[0].answer:.3f}")
        assert '">正确。</p>' in driver.set("lang", "zh").markup
        assert 'class="dt-right"' not in driver.click("换一题").markup

    def test_tree_exercise_asks_node_by_node(self):
        driver = AppDriver("/practice?exercise=tree&own=1")
        assert "owns_house = no" not in driver.set("answer0", 0).text
        assert "What happens at owns_house = no?" in driver.set("answer0", 2).text

    def test_new_upload_resets_exercise_answers(self):
        driver = (
            AppDriver("/data")
            .upload("x,y\na,p\na,q\nb,q\n")
            .navigate("/practice")
            .set("own", True)
            .set("answer0", "0.918")
        )
        assert 'class="dt-right"' in driver.markup
        driver.navigate("/data").upload("x,y\na,p\na,q\nb,q\nb,q\n").navigate("/practice")
        assert not re.search('class="dt-(right|wrong)"', driver.markup)


@pytest.mark.parametrize(
    ("url", "button", "result"),
    [
        ("/compare", "Compute", "Cross-validated error"),
        ("/predict?use=scores", "Cross-validate", "Cross-validated"),
        ("/forest?n_estimators=3", "Grow the forest", "Forest, out of bag"),
    ],
)
def test_long_job_requires_click_for_each_table(monkeypatch, url, button, result):
    monkeypatch.setattr("pages.ui.controls._MAX_UNCONFIRMED_CELL_COUNT", 0)
    driver = AppDriver(url).expand("all algorithms")
    assert result not in driver.text
    assert result in driver.click(button).text
    assert result not in driver.set("data", "tennis").text


def test_entropy_calculator_works_without_table():
    unusable = AppDriver("/data").upload("x,name\n" + "".join(f"{'ab'[n % 2]},n{n % 150}\n" for n in range(300)))
    assert unusable.set("target", 1).errors
    assert "0.971" in unusable.navigate("/entropy").text
    assert not unusable.errors
    without_upload = AppDriver("/entropy?data=upload")
    assert "0.971" in without_upload.text
    assert "needs your own table" in without_upload.text


@pytest.mark.parametrize(
    ("page", "text_before", "text_after"),
    [("compare", "are the same", "The trees first differ"), ("forest", "too few", "On the test set")],
)
def test_suggested_sample_replaces_uninformative_loan_result(page, text_before, text_after):
    driver = AppDriver(f"/{page}")
    assert text_before in driver.text
    assert text_after in driver.click("Try the sample").text
    assert text_before not in driver.text


def test_watermelon_missing_defaults_to_textbook_fractional_rows():
    book = AppDriver("/grow?data=watermelon-missing&node=2&step=99")
    assert "color has the greatest information gain" in book.text
    bounded = AppDriver("/grow?data=watermelon-missing&node=2&step=99&fractional_rows=bounded")
    assert "Its misclassified rows add up to 0.2, less than one whole row" in bounded.text
