"""The one error that is the user's to mend."""


class InputError(ValueError):
    """Bad input. The message names the file, the key and the mend; commands print it and exit with 2."""
