"""OpenAI's Chat Completions: `client.py` asks a server, and `server.py` answers as one."""
