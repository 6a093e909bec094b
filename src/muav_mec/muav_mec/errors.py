"""Errors that a command reports in one line."""


class InputError(ValueError):
    """Bad input. The message names the file, the key and the fix. Commands print it and exit with 2."""


class ExportError(RuntimeError):
    """The ONNX graph does not compute what the actor does; commands exit with 1."""
