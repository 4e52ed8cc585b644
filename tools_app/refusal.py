"""Refusals: the exceptions whose message is for the user. Each becomes a 4xx or a 503."""


class Refusal(Exception):
    """A request that cannot be met, with a message for the person who made it."""

    code = "invalid"
    status = 422

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.field = field


class TooLarge(Refusal):
    code = "too_large"
    status = 413


class Conflict(Refusal):
    code = "conflict"
    status = 409


class NotFound(Refusal):
    code = "not_found"
    status = 404


class TooBusy(Refusal):
    code = "too_busy"
    status = 429


class Forbidden(Refusal):
    code = "forbidden"
    status = 403


class StorageFailure(Refusal):
    code = "storage"
    status = 503


class DiskFull(StorageFailure):
    """The database's disk is full, or cannot be written."""

    @staticmethod
    def is_cause_of(error: Exception) -> bool:
        """Whether a database's error says so."""
        return any(words in str(error).lower() for words in ("disk", "no space"))
