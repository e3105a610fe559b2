"""The analyses and simulations of the twin and birthweight papers."""
