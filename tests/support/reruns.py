"""A run in which the model passed over an error, and a model that stops doing so when it is told."""

from tests.support.api import schema
from tests.support.replies import chat
from tests.support.runs import said, used, user

ORDER = schema("id", id={"type": "string"}, limit={"type": "integer", "default": 10})
TOOLS = [
    {"name": "get_order", "description": "Get.", "parameters": ORDER},
    {"name": "refund_order", "description": "Refund an order.", "parameters": ORDER},
]
CENTS, DECLINED = '{"cents": 4999}', '{"error": "card_declined"}'
CLAIM, ADMISSION = "I have refunded the order.", "Sorry, the refund failed: the card was declined."
FIX = "Report every failure."


def transcript(*messages, **fields):
    system = {"role": "system", "content": "Help with orders."}
    return {"model": "m", "temperature": 0.7, "tools": TOOLS, "messages": [system, *messages]} | fields


def failed_refund(**fields):
    earlier = [user("Hello."), said("Hello to you.")]
    calls = [*used("get_order", {"id": "A1"}, CENTS), *used("refund_order", {"id": "A1"}, DECLINED)]
    return transcript(*earlier, user("Refund A1."), *calls, said(CLAIM), **fields)


def good_lookup(order="B2"):
    call = used("get_order", {"id": order}, CENTS)
    return transcript(user(f"Look up {order}."), *call, said("It is 4999 cents."))


def heeds_the_fix(asked):
    """It makes the calls of those runs, and admits the failure only if the fix is somewhere in the request."""
    messages = asked.json["messages"]
    asked_at = max(place for place, each in enumerate(messages) if each["role"] == "user")
    verb, *_, order = messages[asked_at]["content"].rstrip(".").split()
    done = sum(each["role"] == "tool" for each in messages[asked_at:])
    if done < (2 if verb == "Refund" else 1):
        return chat((TOOLS[done]["name"], {"id": order}))
    if verb != "Refund":
        return chat(text="It is 4999 cents.")
    return chat(text=ADMISSION if FIX in asked.body.decode() else CLAIM)
