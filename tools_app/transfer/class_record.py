"""A room's record of who has started and passed which lesson."""

from tools_app.formats import spreadsheet
from tools_app.models import Room
from tools_app.transfer.exports import File
from tools_app.workshops.standings import slugs_on_record, standings


def record_file(room: Room) -> File:
    slugs = slugs_on_record(room)
    rows = ([row.guest.name, *(row.lessons[slug].state for slug in slugs)] for row in standings(room))
    return File(spreadsheet.write(["name", *slugs], rows), "text/csv", f"record-{room.code}.csv")
