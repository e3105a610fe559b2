from importlib.resources import files

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def clinic():
    return pd.read_csv(files("rparity.fixtures") / "data" / "clinic.csv")
