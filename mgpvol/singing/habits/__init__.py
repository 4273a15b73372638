"""What is kept of how a singer sang each song, for comparing singers."""
