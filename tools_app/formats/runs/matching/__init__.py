"""Finds the conversation that a request continues. Each request repeats the history, so only its end is new.

A sign is a hash of something in a conversation, such as its history or an open call. A lead is the same hash taken from
a new request, to look its conversation up by.

1. `sent.py` gives a request's leads, the surest first, and the signs that it leaves.
2. `choosing.py` says whether the request goes on in a conversation that a lead has found.
3. `joining.py` works out what it adds there, and `changes.py` what it has done to the history.

`threads.py` does this over a dict, for files and spans, and `recording/matching.py` over a table, for live requests.
Both see a conversation as a sequence of exchanges, which `held.py` reads from a log.
"""
