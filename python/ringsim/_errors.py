class InputError(ValueError):
    """Bad input. The message is the command's: it says where the mistake is, and what to do."""

    __module__ = "ringsim"


class InternalError(RuntimeError):
    """A bug in ringsim, or a broken installation."""

    __module__ = "ringsim"
