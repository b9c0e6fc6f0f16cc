"""The default prior: a small network that weighs appearance, edges and distance from the marks."""
