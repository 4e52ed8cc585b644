"""Outgoing network requests: their limits, proxies and the guard on private addresses."""
