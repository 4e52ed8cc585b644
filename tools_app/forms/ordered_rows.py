"""A formset whose rows the page can also move up and down."""

from collections.abc import Iterator
from typing import Any

from django import forms

from tools_app.forms.base import MAX_ROWS, Form, RowSet


class PositionField(forms.IntegerField):
    def has_changed(self, initial: Any, data: Any) -> bool:
        """A position never counts as a change, so a blank row that was only moved is still blank."""
        return False


class OrderedRowSet(RowSet):
    def add_fields(self, form: forms.BaseForm, index: int | None) -> None:
        super().add_fields(form, index)
        form.fields["position"] = PositionField(required=False, widget=forms.HiddenInput)

    def __iter__(self) -> Iterator[Any]:
        """The rows in the page's order, so that a refused save is drawn as it was sent."""
        return iter(sorted(self.forms, key=self._position))

    def kept(self) -> Iterator[Any]:
        return iter(sorted(super().kept(), key=self._position))

    def _position(self, form: forms.BaseForm) -> int:
        """A row's place on the page. Until a row is moved none is sent, and its index stands in."""
        sent = str(form["position"].value())
        return int(sent) if sent.isdecimal() and len(sent) < 10 else int(str(form.prefix).rpartition("-")[2])


def ordered_rows_of(form: type[Form]) -> type[RowSet]:
    options: dict[str, Any] = {"extra": 0, "can_delete": True, "max_num": MAX_ROWS, "absolute_max": MAX_ROWS}
    return forms.formset_factory(form, OrderedRowSet, validate_max=True, **options)  # type: ignore[return-value]
