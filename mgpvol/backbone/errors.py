"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, the cause and the remedy."""
