"""The stage that turns where the marks lie into a cost for each class at each place."""
