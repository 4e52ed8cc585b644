"""Who is asking, what they may see, and how often they may ask."""
