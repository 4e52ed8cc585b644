"""Trials: many sessions from one plan, each through the workbench's own loop."""
