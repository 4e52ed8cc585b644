"""The dates that a file may give to what it holds."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime

# An earlier time comes from a clock that was not set, and a later one cannot be shown in every time zone.
YEARS = range(1971, 9999)


def _in_range(at: datetime) -> datetime:
    if at.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return at


Date = Annotated[AwareDatetime, AfterValidator(_in_range)]
