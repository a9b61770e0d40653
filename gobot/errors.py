"""The one kind of error that is the user's to mend."""


class InputError(ValueError):
    """A wrong setting, file or command. Its message names the cause and is shown without a traceback."""
