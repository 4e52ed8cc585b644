"""Runs the loop against the database, and tells open pages what happened."""
