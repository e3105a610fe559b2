"""Time rparity beside its peers, at growing sizes and at start-up. See docs/speed.md."""
