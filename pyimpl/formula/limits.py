"""Limits on a model's size. Each is well above real use, and is checked before memory is taken."""

MAX_CHARACTERS = 20_000
MAX_DEPTH = 50
MAX_TERMS = 2_000
MAX_BASIS_SIZE = 500
MAX_KNOTS = 10_000
MAX_DEGREE = 25
MAX_LEVELS = 1_000
MAX_ORDERED_LEVELS = 95
MAX_RANDOM_TERMS = 100
MAX_EFFECTS = 30
MAX_COLUMNS = 5_000
MAX_CELLS = 1_000_000_000
MAX_MAGNITUDE = 1e100  # a value beyond this counts as infinite, since sums of its squares may be
