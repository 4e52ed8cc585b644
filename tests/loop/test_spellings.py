"""A marked value is masked as people write it, and other numbers and dates are not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.replies import chat
from tools_app.loop.masking import Mask
from tools_app.loop.values import MASK

SPELLINGS = {
    "137500": [
        *("$[137,500]", "[137.500] €", "CHF [137'500]", "[137\u202f500]", "₹[1,37,500]", "[137,500.00]"),
        *("[137.500,00]", "[137.5k]", "[137,5 K]", "USD[137,500]", "工资[137,500]元", "[١٣٧٬٥٠٠]"),
        *("$[1,375]", "[1,375.00]", "[13750000] cents", "-[137,500]", "7,[137500],3"),
    ],
    "1250.5": [
        "$[1,250.50]",
        "[1.250,50] €",
        "[1 250,5]",
        "[1250.50]",
        "[125050]",
        "3,[1250.50],x",
        "2 [1250,50]",
    ],
    "125050": ["$[1,250.50]", "[1250.5] dollars"],
    "1200": ["$[12]", "[12] euros", "[12.00]", "[1,200]", "[1.2k]"],
    "2500000.0": ["[2.5 million]", "$[2.5M]", "[2,500,000]", "[2500000]"],
    "-19.9": ["[19,90]", "-$[19.90]"],
    "$137,500.00": ["[137500]", "[137.500]"],
    "1.250,50 €": ["[1250.5]", "[1,250.50]"],
    "+14155550134": ["[(415) 555-0134]", "[415.555.0134]", "[555-0134]", "[4155550134]", "([415 555 0134])"],
    "(415) 555-0134": ["[+1 415 555 0134]", "[+14155550134]", "[14155550134]", "[555-0134]"],
    "4155550134": ["[+1 (415) 555-0134]", "[555 0134]"],
    "+442079460958": ["[020 7946 0958]", "[+44 (0)20 7946 0958]", "[0044 20 7946 0958]", "[(020) 7946 0958]"],
    "06 12 34 56 78": ["[+33 6 12 34 56 78]", "[+33612345678]", "[06.12.34.56.78]"],
    "1985-03-07": [
        *("[03/07/1985]", "[07/03/1985]", "[7.3.85]", "[7. 3. 1985]", "[3/7/85]", "[1985/3/7]", "[07031985]"),
        *("[March 7, 1985]", "[Mar. 7th 1985]", "the [7th of March, 1985]", "[7-Mar-85]", "[07MAR1985]"),
        *("[7. März 1985]", "[7 de marzo de 1985]", "[7 mars 1985]", "[1985年3月7日]", "[1985-Mar-07]"),
        *("[March seventh, 1985]", "[March 7]", "[7 March] at 10", "[March 7], 10:30", "[7 March '85]"),
    ],
    "1990-12-21T00:00:00Z": ["[12/21/1990]", "[December twenty-first, 1990]", "[1990-12-21]"],
    "March 7, 1985": ["[1985-03-07]", "[1985-03-07]T00:00:00", "[7 March 1985]"],
    "$61,500 per year": ["[61500]", "[61.5k]", "$[61,500]"],
    "61500/yr": ["[61,500]"],
    "about 61.5k gross": ["[61,500]"],
    "73418.5": ["$[73,418]", "[73419]"],
    "415-555-0177 x12": ["[415.555.0177]", "[(415) 555-0177]"],
    "born 7 March 1985": ["[1985-03-07]"],
    "21/12/90": ["[1990-12-21]", "[Dec 21, 1990]"],
}


@pytest.mark.parametrize(
    ("sent", "typed"), [(sent, each) for sent, all_ in SPELLINGS.items() for each in all_]
)
def test_a_value_is_masked_however_it_is_written(sent, typed):
    before, value, after = typed.replace("]", "[").split("[")

    assert Mask(values=[sent]).text(f"It is {before}{value}{after}.") == f"It is {before}{MASK}{after}."


@pytest.mark.parametrize(
    ("sent", "text"),
    [
        ("137500", "137,501 and 1,375 people, 13,750 or 137.5 km"),
        ("1200", "12 items at 12:00 in a12b"),
        ("5.0", "5 items for $5"),
        ("0500", "500"),
        ("Summer!2024", "2024"),
        ("born 7 March 1985", "in 1985"),
        ("Flat 221, Baker Street", "221"),
        ("1985-03-07", "March 17, 1985, 7 March 1986, 1985-07-03, March 1985 and version 3.7"),
        ("+14155550134", "555-0135, or order 9995550134"),
    ],
)
def test_other_numbers_and_dates_stay(sent, text):
    assert Mask(values=[sent]).text(text) == text


def test_a_title_that_ends_inside_an_amount_is_masked():
    assert Mask(values=["137500"]).text("In 2024 Ann earned $137,50…") == f"In 2024 Ann earned ${MASK}…"


@given(
    st.lists(st.sampled_from([*"0019,.' /-+()$k٣²", "mar", "137", "500", "555", "0134", "first"])).map(
        "".join
    )
)
def test_any_text_can_be_a_value_and_be_searched(text):
    Mask(values=[text, "137500", "1985-03-07", "+14155550134"]).text(f"{text} {text[1:]}")

    assert Mask(values=[f"{text}000"]).text(f"{text}000") == MASK


def test_the_title_the_files_name_the_audit_and_search_lose_a_value_as_it_was_typed(api, client):
    session = api.chat(api.mock("pay", effect="write", confirm=False, sensitive=["salary"]))
    session.turn(text="Pay Ann $137,500")
    assert api.ok("sessions?q=137")["items"]

    session.turn(chat(("pay", {"salary": 137500})), text="Yes, 137.5k")

    exported = api.get(f"{session.path}/export")
    assert 'filename="pay-ann.json"' in exported.headers["content-disposition"]
    assert f"Pay Ann ${MASK}" in client.get("/sessions/").text
    assert f"Yes, {MASK}" in api.get("audit?format=csv").text
    assert api.ok("sessions?q=137")["items"] == []


def test_a_colleagues_masked_tag_is_added_beside_ones_own(api):
    session = api.chat(api.mock("order", sensitive=["id"]), tags=["order 7710042", "ref 7710043"])
    session.turn(chat(("order", {"id": "7710042"}), ("order", {"id": "7710043"})))
    theirs = json.loads(session.export("json")) | {"tags": [f"call {MASK}"]}

    api.upload("sessions/import?many=true", theirs)

    assert session.read()["tags"] == ["order 7710042", "ref 7710043", f"call {MASK}"]


def test_an_export_with_masked_labels_is_imported_and_can_be_tagged_further(api):
    session = api.chat(api.mock("order", sensitive=["id"]), title="7710042", tags=["order 7710042", "bug"])
    session.turn(chat(("order", {"id": "7710042"})))

    copy = api.imported(session.export("json"))
    changed = copy.change(tags=[f"order {MASK}", "new"])

    assert (changed["title"], changed["tags"]) == (MASK, [f"order {MASK}", "new"])
