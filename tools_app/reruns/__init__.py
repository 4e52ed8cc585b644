"""Running a session again from one of its steps, with changes."""
