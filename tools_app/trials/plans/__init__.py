"""A trial's plan: its set-ups, cases and checks. These are stored values, and know no Django."""
