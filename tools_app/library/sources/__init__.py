"""Sources of tools: starting them, and keeping the library as they have it."""
