"""The compiled inner loops of the native sampler."""
