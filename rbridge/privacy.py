"""Warnings and errors go into reports and golden files, so the labels in them are hidden."""

import re
from collections.abc import Iterable

import pandas as pd
from pandas.api.types import is_numeric_dtype

HIDDEN = "<label>"

# A shorter label, such as 2 or a, is ordinary text too, unless the message is about labels.
_LEAST_LENGTH = 4
_ABOUT_LABELS = re.compile(r"level|group|cluster|KeyError", re.IGNORECASE)


def hide_labels(message: str, tables: Iterable[pd.DataFrame]) -> str:
    """The message without any value of a text or categorical column of the tables."""
    least = 1 if _ABOUT_LABELS.search(message) else _LEAST_LENGTH
    patterns = {}
    for table in tables:
        for name, column in table.items():
            if is_numeric_dtype(column):
                continue
            # R names a coefficient by joining its column's name to the label.
            after_name = f"(?<={re.escape(str(name))})"
            for label in map(str, column.dropna().unique()):
                if label.strip() and label in message:
                    start = r"(?<!\w)(?<!\d\.)" if len(label) >= least else r"(?<=['\"‘“])"
                    start = f"(?:{start}|{after_name})" if len(label) >= _LEAST_LENGTH else start
                    patterns[rf"{start}{re.escape(label)}(?!\w|\.\d)"] = len(label)
    if not patterns:
        return message
    return re.sub("|".join(sorted(patterns, key=lambda p: -patterns[p])), HIDDEN, message)
