"""Gemini's Interactions API: `client.py` asks a server, and `server.py` answers as one."""
