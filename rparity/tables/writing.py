"""CSV in which no text can run as a spreadsheet's formula."""

import re

import pandas as pd

# A spreadsheet that expects another separator starts a new cell inside the text, quoted or not.
_BEFORE_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@＝＋－＠])""")


def csv_text(frame: pd.DataFrame, *, index: bool = False) -> str:
    """`frame` as CSV. Text that a spreadsheet would evaluate gets a leading apostrophe."""
    table = frame.reset_index(allow_duplicates=True) if index else frame
    header = [_inert(str(name)) for name in table.columns]
    cells = table.copy()
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            cells.isetitem(place, table.iloc[:, place].astype(object).map(_inert))
    return cells.to_csv(index=False, header=header, lineterminator="\n")


def _inert(cell: object) -> object:
    return _BEFORE_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
