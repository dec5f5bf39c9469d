"""Judges, metrics and the scorer that applies them all."""
