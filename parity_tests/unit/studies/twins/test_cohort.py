import numpy as np
import pandas as pd
import pytest

from pyimpl.errors import InputError
from pyimpl.studies.twins import simulate_cohort
from pyimpl.studies.twins.cohort import build_cohort
from pyimpl.studies.twins.paper import BIRTHS_EXCLUDED, PAIRS, STRATA, TABLE_2

ORDINARY = {"birthweight": 2500, "gestation": 37, "breech": 0, "died": 0, "plurality": 2}


def table(*sets):
    """Each set is a list of births, each of which says how it differs from an ordinary one."""
    return pd.DataFrame(
        {"pair": number, "second": min(place, 1), **ORDINARY, **birth}
        for number, births in enumerate(sets)
        for place, birth in enumerate(births)
    )


def weighing(first, second):
    return [{"birthweight": first}, {"birthweight": second}]


@pytest.mark.parametrize(
    ("step", "births"),
    [
        (1, [{"plurality": np.nan}] * 3),
        (1, [{"plurality": 3}, {"plurality": 3, "breech": np.nan}]),
        (2, [{}, {"breech": np.nan, "gestation": 50}]),
        (3, [{}]),
        (3, [{"pair": np.nan}, {"pair": np.nan}]),
        (4, [{}, {"second": 0}]),
        (4, [{"second": np.nan}, {}]),
        (5, [{}, {"gestation": 22.9}]),
        (5, [{"gestation": 43}, {"gestation": 43}]),
        (5, [{}, {"gestation": np.nan}]),
        (6, weighing(499, 600)),
        (6, weighing(5000, 6001)),
        (6, weighing(np.nan, 2500)),
        (7, [{}, {"gestation": 38}]),
        (8, weighing(1000, 2001)),
        (9, [{}, {"died": np.nan}]),
    ],
)
def test_a_set_leaves_whole_at_the_first_exclusion_that_it_meets(step, births):
    dying = [births[0] | {"died": 1}, *births[1:]]
    steps = build_cohort(table([{}, {"died": 1}], [{}, {}], dying), {}).exclusions
    assert steps.loc[step, ["births_excluded", "deaths_excluded"]].tolist() == [len(births), 1]
    assert steps["births_left"].tolist() == [4 + len(births)] * step + [4] * (len(steps) - step)
    assert steps["deaths_left"].iloc[-1] == 1


def test_the_limits_themselves_are_kept():
    weeks = ([{"gestation": 23}] * 2, [{"gestation": 42.1}, {"gestation": 42.9}])
    data = table(weighing(500, 1000), weighing(6000, 3000), *weeks)
    assert len(build_cohort(data, {}).births) == 8


def test_strata_include_their_lower_limits_as_shares_of_the_lighter_weight():
    heavier = [2000, 2099, 2100, 2299, 2300, 2499, 2500]
    data = table(*(weighing(2000, w) for w in heavier), *(weighing(w, 2000) for w in heavier))
    places = build_cohort(data, {}).births["stratum"].cat.codes[::2].tolist()
    assert places == [3, 3, 4, 4, 5, 5, 6, 3, 3, 2, 2, 1, 1, 0]


def test_other_names_codes_units_and_row_order_give_the_same_cohort():
    data = simulate_cohort(500)
    theirs = pd.DataFrame(
        {
            "set id": data["pair"].map("P{:04}".format),
            "order": data["second"] + 1,
            "kg": data["birthweight"] / 1000,
            "days": 7 * data["gestation"],
            "sex": data["male"].map({0: "F", 1: "M"}),
            "status": data["died"].map({0: "alive", 1: "dead"}),
            **{name.upper(): data[name] for name in ("breech", "caesarean", "plurality")},
        }
    ).sample(frac=1, random_state=0)
    columns = {
        "pair": "set id",
        "second": "order == 2",
        "birthweight": "kg * 1000",
        "gestation": "days / 7",
        "male": "sex == 'M'",
        "died": "status == 'dead'",
    }
    found, expected = build_cohort(theirs, columns), build_cohort(data, {})
    pd.testing.assert_frame_equal(found.births, expected.births, check_exact=True)
    pd.testing.assert_frame_equal(found.exclusions, expected.exclusions)


def test_it_says_what_the_data_cannot_support():
    data = table([{}, {}]).drop(columns=["breech", "plurality"])
    cohort = build_cohort(data, {"gestation": ""})
    applied = ["", "in part", "no", "yes", "yes", "no", "yes", "no", "yes"]
    assert cohort.exclusions["applied"].tolist() == applied
    for role in ("male", "breech", "caesarean", "gestation", "plurality", "sga"):
        assert repr(role) in " ".join(cohort.limits)


def test_classes_of_gestation_are_not_taken_for_weeks():
    cohort = build_cohort(table([{"gestation": 2}] * 2, [{"gestation": 5}, {"gestation": 6}]), {})
    assert cohort.births["gestation"].tolist() == [2, 2]
    assert any("ordered classes" in limit for limit in cohort.limits)


def test_small_for_gestational_age_is_the_lightest_tenth_of_each_week():
    grams = range(1000, 2000, 100)
    early = ([{"birthweight": w + gap, "gestation": 30} for gap in (0, 50)] for w in grams)
    births = build_cohort(table(*early, *(weighing(w + 2000, w + 2050) for w in grams)), {}).births
    assert births["birthweight"][births["sga"] == 1].tolist() == [1000, 1050, 3000, 3050]


def test_the_cohort_table_describes_each_birth_order():
    data = table(weighing(2000, 3000), [{"birthweight": 2200, "died": 1}, {"birthweight": 3000}])
    found = build_cohort(data, {}).characteristics().set_index("characteristic")
    assert found.loc["Deaths, n (%)"].tolist() == ["1 (50.0)", "0 (0.0)", "1 (25.0)"]
    assert found.loc["Birthweight in grams, mean (SD)", "first_born"] == "2,100.0 (141.4)"


@pytest.mark.parametrize(
    ("change", "columns", "message"),
    [
        ({}, {"weight": "birthweight"}, "no role 'weight'"),
        ({}, {"died": "dead"}, "no column 'dead'"),
        ({}, {"died": ""}, "No column holds 'died'"),
        ({}, {"died": "system('ls')"}, r"system\(\) is not supported"),
        ({}, {"pair": "pair + 1"}, "is not a column"),
        ({"second": [1, 2] * 2}, {}, "second is 2 in row 1.*second=second == 2"),
        ({"died": ["no", "yes"] * 2}, {}, "died=died == 'yes'"),
        ({"died": np.nan}, {}, "died has no values"),
        ({"birthweight": 2.5}, {}, "2.5, which is not in grams"),
        ({"gestation": 259}, {}, "259, which is not in weeks"),
        ({"gestation": [4, 4, 5, 99]}, {}, "99 in row 3"),
        ({"pair": 1}, {}, "Rows 0, 1, 2, 3 have the same pair number"),
        ({"pair": 1}, {"plurality": ""}, "Rows 0, 1, 2, 3 have the same pair number"),
        ({"pair": range(4)}, {}, "4 of 4 births went at the step 'Unmatched twins'"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(change, columns, message):
    with pytest.raises(InputError, match=message):
        build_cohort(table([{}, {}], [{}, {}]).assign(**change), columns)


def test_the_simulated_cohort_has_the_paper_s_shape():
    cohort = build_cohort(simulate_cohort(), {})
    births = cohort.births
    assert len(births) == 2 * PAIRS == 376_960
    by_stratum = births.groupby("stratum", observed=True)["died"].agg(["size", "sum"])
    assert by_stratum.index.tolist() == list(STRATA)
    assert by_stratum["size"].tolist() == (2 * TABLE_2["pairs"]).tolist()
    assert by_stratum["sum"].tolist() == pytest.approx(TABLE_2["deaths"].tolist(), rel=0.1)
    excluded = cohort.exclusions["births_excluded"][1:].tolist()
    assert excluded == pytest.approx(BIRTHS_EXCLUDED, abs=1)
    assert births["birthweight"].corr(births["gestation"]) == pytest.approx(0.72, abs=0.05)
