"""Turns each result of `scoring.analysis` into the sections of a report."""
