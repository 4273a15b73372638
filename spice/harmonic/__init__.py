"""The default tracker: a network that is convolutional in time and log frequency, and how it learns."""
