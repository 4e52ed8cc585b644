"""Tool Playground's Django app: a debugger for the tool-calling loop."""
