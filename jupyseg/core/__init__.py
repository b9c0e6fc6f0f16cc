"""Plain building blocks that depend on nothing else in the package."""
