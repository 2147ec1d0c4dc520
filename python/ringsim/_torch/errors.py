class RunError(RuntimeError):
    """The machine is at fault: it lacks a kernel's package, or memory."""
