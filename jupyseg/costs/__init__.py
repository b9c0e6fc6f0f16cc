"""From votes, strokes and edges to the price of each class at each pixel, and of a boundary after it."""
