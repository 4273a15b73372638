"""Scores: the notes to be sung, read from and written to the files that people have."""
