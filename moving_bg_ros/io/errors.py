"""The error for a file that cannot be used."""


class InputError(ValueError):
    """A recording, a result folder or a label file cannot be used. The message says why."""
