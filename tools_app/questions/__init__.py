"""Asking a model about sessions, for what the rules cannot see. What it answers is only ever its opinion."""
