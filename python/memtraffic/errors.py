"""The package's exceptions, and the exit statuses that stand for them."""

EXIT_USAGE = 2
EXIT_FAILURE = 125


class MemtrafficError(Exception):
    """A failure whose message names the cause, and is fit to show as it is."""

    exit_status = EXIT_FAILURE


class UsageError(MemtrafficError):
    """An option or argument makes no sense."""

    exit_status = EXIT_USAGE


class OverThresholdError(MemtrafficError):
    """A figure of `diff` did not pass its threshold."""

    exit_status = 123
