"""Singing: from recordings and scores to a model of a singer, and back to sound."""
