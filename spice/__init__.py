"""Self-supervised pitch tracking."""
