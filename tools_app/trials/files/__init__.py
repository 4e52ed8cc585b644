"""A trial's files: its YAML, lists of cases and JUnit reports."""
