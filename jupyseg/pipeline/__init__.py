"""The stages in order: prepare an image, fit a classifier to its marks, and solve for labels, whole or by tile."""
