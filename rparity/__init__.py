"""The harness that holds the native estimators against R."""
