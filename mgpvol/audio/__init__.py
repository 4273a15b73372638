"""Recordings: measuring them, checking them, changing their gain, and a synthetic voice."""
