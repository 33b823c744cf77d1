"""`fusion view`."""


def view() -> None:
    raise NotImplementedError
