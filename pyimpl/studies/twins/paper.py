"""What Mullah, Hanley and Benedetti (2019) report: their strata, Table 2 and their exclusions."""

import pandas as pd

# The lower limits of the strata on each side, as shares of the lighter twin's weight.
LIMITS = (0.05, 0.15, 0.25)
STRATA = (
    "first heavier ≥25%",
    "first heavier 15 to <25%",
    "first heavier 5 to <15%",
    "within 5%",
    "second heavier 5 to <15%",
    "second heavier 15 to <25%",
    "second heavier ≥25%",
)
SIMILAR = STRATA[len(LIMITS)]

# The odds ratios and variances are the Bayesian ones, which the paper relies on.
TABLE_2 = pd.DataFrame(
    {
        "pairs": [16_470, 17_905, 36_115, 54_999, 34_902, 16_059, 12_030],
        "deaths": [1347, 785, 1288, 2214, 1225, 688, 857],
        "odds_ratio": [3.42, 1.97, 1.39, 1.27, 1.19, 0.91, 0.33],
        "pair_variance": [3.5, 5.5, 4.4, 5.4, 4.7, 5.6, 3.3],
    },
    index=pd.Index(STRATA, name="stratum"),
)
PAIRS = int(TABLE_2["pairs"].sum())
BIRTHS_EXCLUDED = (23_672, 5_041, 3_650, 3_507, 17_475, 4_589, 9_918, 1_758)
