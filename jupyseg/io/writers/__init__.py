"""Results to files, one kind of file a module."""
