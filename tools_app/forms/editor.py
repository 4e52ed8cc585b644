"""A form that notices when what it edits was saved from another tab."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.http import QueryDict

from tools_app.forms.base import Form


def version_of(saved: object) -> str:
    return "" if saved is None else hashlib.sha256(ascii(saved).encode()).hexdigest()[:16]


def was_drawn_from_another(data: Mapping[str, Any], version: str) -> bool:
    return bool(version and data.get("saved_version", version) != version)


class Editor(Form):
    """A form whose page carries the version that it was drawn from. A stale page is warned once, then may overwrite."""

    def __init__(self, data: QueryDict | None, saved: object, **options: Any) -> None:
        super().__init__(data, **options)
        self.version = version_of(saved)

    @property
    def is_stale(self) -> bool:
        return was_drawn_from_another(self.data, self.version)

    def clean(self) -> None:
        if self.is_stale:
            self.add_error(
                None,
                "This was changed elsewhere after you opened it. Open it in a new tab to see how, "
                "or save again to replace that with what is here.",
            )

    def warn_if_deleted(self) -> None:
        """Add an error if what is being edited has been deleted. Saving a second time makes a new one."""
        if self.data.get("saved_version") and not self.version:
            self.add_error(
                None,
                "This was deleted elsewhere after you opened it. Save again to keep it as a new one; "
                "any key or secret header must be typed again.",
            )
