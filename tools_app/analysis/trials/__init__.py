"""A trial's plan, its checks, and what its results add up to."""
