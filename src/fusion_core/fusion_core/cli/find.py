"""`fusion find`."""


def find() -> None:
    raise NotImplementedError
