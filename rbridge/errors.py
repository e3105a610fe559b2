"""The one way in which a reference fails."""


class RError(RuntimeError):
    """R gave no usable answer: it is missing, stopped with an error, crashed or ran out of time."""
