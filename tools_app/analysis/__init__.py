"""Functions of a log: findings, comparison and timing. None of them asks a model."""
