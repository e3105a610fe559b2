import re

import numpy as np
import pandas as pd
import pytest

from pyimpl.errors import FitWarning, InputError
from rparity.tables import filter_rows

BIRTHS = pd.DataFrame(
    {"plurality": [1, 2, 1, 1, 2], "grams": [3000, 400, 450, np.nan, np.nan], "sex": list("mffmf")}
)


def test_each_dropped_row_is_counted_under_the_first_condition_that_it_fails():
    kept, dropped = filter_rows(BIRTHS, ["plurality == 1 & grams >= 500"])
    assert kept.index.tolist() == [0]
    assert dropped == {
        "not plurality == 1": 2,
        "not grams >= 500": 1,
        "missing value in grams >= 500": 1,
    }


def test_a_list_may_name_codes_that_these_data_lack():
    with pytest.warns(FitWarning, match="grams is never '0400', '7'"):
        kept, _ = filter_rows(BIRTHS, ["grams %in% c('400', '0400', '7')"])
    assert kept.index.tolist() == [1]


def test_a_condition_on_a_private_column_is_counted_but_not_quoted():
    where = ["grams != 400 & grams != 450", "sex == 'm'"]
    assert filter_rows(BIRTHS, where, private=["grams"])[1] == {
        "excluded by a filter on grams": 2,
        "missing value in a filter on grams": 2,
    }


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("grams > 500 | plurality == 2", [0, 1, 4]),
        ("!(grams > 500 & plurality == 1)", [1, 2, 4]),
        ("!is.na(grams) & sex != 'm'", [1, 2]),
        ("grams %in% c(400, 3000)", [0, 1]),
        ("plurality %% 2 %in% 0", [1, 4]),
    ],
)
def test_conditions_follow_rs_logic_for_missing_values(condition, rows):
    assert filter_rows(BIRTHS, [condition])[0].index.tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("plurality = 1", "write =="),
        ("grams > 1 and grams < 9", "write &"),
        ("1 < grams < 9", "two values at a time"),
        ("plurality", "not a condition"),
        ("sex == male", "put a label in quotes"),
        ("sex != 'M'", "sex is never 'M'"),
        ("plurality != '01'", "never '01', but it is '1'"),
        ("plurality %in% c('2', '1.0')", "never '1.0', but it is '1'"),
        ("factor(plurality, levels=c('01', '2')) == '2'", "never '01', but it is '1'"),
        ("factor(sex, levels=c('m', 'f'), labels=c('07', 'x')) != 7", "never '7', but it is '07'"),
        ("sex != 'male'", "sex is never 'male'; its labels are 'f', 'm'"),
        ("sex != 2020-01-01", "sex is never '2018'"),
        ("grams != 'none'", "grams is never 'none'"),
        ("(grams > 500) != 'T'", "is never 'T'"),
        ("factor(sex, levels=c('m', 'f'), labels=c('0', '1-9')) != 9", "is never '9'"),
        ("ifelse(sex == 'm', 'stillbirth', 'live') %in% c('live', 'stillborn')", "'stillborn'"),
        ("plurality == 1 | -9", "-9 after | is the same in every row"),
        ("sex != 1", "sex is never '1'"),
        ("grams == 9007199254740993", "too many digits"),
        ("grams > 9000", "No rows are left"),
        ("eval('1')", "eval() is not supported"),
    ],
)
def test_a_faulty_filter_gets_a_sentence(condition, message):
    with pytest.raises(InputError, match=re.escape(message)):
        filter_rows(BIRTHS, [condition])
