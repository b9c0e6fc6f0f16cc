"""Single objects in a map of labels: numbering, outlining and measuring them."""
