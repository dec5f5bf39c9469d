"""One torch module and its loss in each file."""
