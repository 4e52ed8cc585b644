"""Rooms of guests, and their progress in lessons."""
