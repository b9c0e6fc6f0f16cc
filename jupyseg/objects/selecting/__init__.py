"""Selecting one object from clicks and a box. docs/selecting.md describes the steps."""
