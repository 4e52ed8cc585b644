"""The source of exported programs. It is copied by `bundling`, and never imported by the server."""
