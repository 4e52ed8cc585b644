"""Trials that are made from saved sessions."""
