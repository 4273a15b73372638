"""The trace for ArviZ, and whether its chains agree."""
