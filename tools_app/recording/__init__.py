"""Recorders: someone's own application reaches its model through us, or sends its traces, and we keep its sessions."""
