"""Recorders: someone's own application reaches its model through us, or sends its traces, and we keep its sessions.

An exchange is one request of the application's and what came back. `formats/runs/` reads exchanges and writes them as
steps; a recorder does that for one request at a time:

1. `route.py` is an ASGI route beside Django's. `admission.py` finds the recorder and applies its limits.
   `downstream.py` is the connection to the application.
2. `model_requests.py` relays the request (`upstream.py`) or answers it (`stand_ins.py`, spelled in the vendor's API by
   `apis/`). A `Capture` keeps the bytes that go by.
3. The recorder's `SaveQueue` (`save_queues.py`) reads its backlog (`backlog.py`) a batch at a time, in order
   (`placing.py`). `matching.py` finds each capture's session by its signs (`signs.py`), and `write_batch.py` saves the
   batch in one transaction, which `patience.py` tries again until the database takes it.
4. Spans go through `otlp.py` to `traced.py`, which reads them together with the kept spans (`kept_spans.py`) that they
   may belong with. `traced_steps.py` writes their steps.
"""
