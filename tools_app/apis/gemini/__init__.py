"""Gemini's generateContent: `client.py` asks a server, and `server.py` answers as one."""
