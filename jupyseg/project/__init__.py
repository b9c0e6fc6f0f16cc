"""Layers of marks, classes and settings: how they are edited, undone and kept on disk."""
