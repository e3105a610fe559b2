"""The R references, run through rpy2 in a worker process."""
