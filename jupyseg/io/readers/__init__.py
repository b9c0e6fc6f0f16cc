"""Images and seeds from files, one format a module."""
