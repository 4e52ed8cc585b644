"""What starts with the server, and what it does unasked while it runs."""
