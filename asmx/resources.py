"""Files that ship in the package. `importlib.resources` takes longer to import than a build takes."""

import os


def resource_path(name: str) -> str:
    return os.path.join(os.path.dirname(__file__), name)


def read_resource(name: str) -> bytes:
    with open(resource_path(name), "rb") as file:
        return file.read()
