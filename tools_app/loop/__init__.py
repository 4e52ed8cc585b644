"""The tool-calling loop: a log of steps, and the rules for what happens next."""
