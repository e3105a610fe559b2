"""Normal mixtures."""
