"""The errors that a tool hands to the model."""


class ToolError(Exception):
    """Fails the call with the code `failed`. The model reads it, so say what would work."""


class InvalidArguments(ToolError):
    """Fails the call with the code `invalid_arguments`: they fit the schema, but make no sense."""
