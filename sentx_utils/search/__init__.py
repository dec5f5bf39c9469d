"""The parts of edit search, which `methods.edit_search` puts together."""
