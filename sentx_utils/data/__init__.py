"""Corpora, lexicons and published outputs: where they come from and how they are read."""
