"""Gates: which expert each frame belongs to."""
