"""The compiled half of crfc. Private: nothing here is a stable interface."""

# Raised with every change to a signature, so that `crfc` can refuse stale binaries.
INTERFACE = 1


class InputError(ValueError):
    """Raised with (cause, sequence, token). `crfc` knows where the input came from."""
