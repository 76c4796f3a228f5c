"""The errors that a user can mend. The CLI prints their message with no traceback."""


class TagstreamError(Exception):
    """The message says what is wrong and, where it can, what to do."""


class InputError(TagstreamError, ValueError):
    """A file, record or option that can never succeed as it is."""


class CatalogueError(InputError):
    """Catalogue entries that contradict each other."""


class ModelError(TagstreamError):
    """A model folder or encoder that is missing, damaged or of an unknown format."""


class DeviceError(TagstreamError):
    """The device asked for cannot be used."""
