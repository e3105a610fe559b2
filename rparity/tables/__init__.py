"""The one reader of data files, and the one writer of CSV."""

from .filters import filter_rows
from .options import ReadOptions
from .reading import Rows, load_rows, read_table
from .writing import csv_text

__all__ = ["ReadOptions", "Rows", "csv_text", "filter_rows", "load_rows", "read_table"]
