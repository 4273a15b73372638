"""A take against its score, and the transcription of a take that has none."""
