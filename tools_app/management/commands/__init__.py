"""The `serve` and `trial` commands."""
