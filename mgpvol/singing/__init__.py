"""Models of singers: their targets, what a score tells them, their presets, and the curves that they predict."""
