"""Drives a turn: runs the loop against the database."""
