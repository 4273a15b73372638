"""What both engines need of a state model: its density, a normal approximation, and its posterior."""
