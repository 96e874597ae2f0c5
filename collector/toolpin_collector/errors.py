"""The one exception that reaches users."""


class UserError(Exception):
    """A problem that the user can fix. The message is one sentence that says how, and is shown without a traceback."""
