"""The default tracker: a network that is convolutional in time and log frequency, and a measurement of its periods."""
