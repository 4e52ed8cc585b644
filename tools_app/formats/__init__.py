"""Files that come in and go out: one module for each format."""
