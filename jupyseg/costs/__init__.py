"""The terms of the energy: the cost of each class at each pixel, and of a boundary between two pixels."""
