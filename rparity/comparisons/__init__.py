"""The kinds of comparison. A case names one by its module; see `rparity.comparison.Kind`."""
