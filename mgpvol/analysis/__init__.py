"""Studies of fitted singers: held-out scores, and comparisons."""
