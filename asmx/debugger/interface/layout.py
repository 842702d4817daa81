"""Where the panes go."""

from typing import Final

from textual.geometry import Region

TABS: Final = ("instructions", "stack", "memory", "terminal", "picture", "vectors")
_WIDE: Final = (130, 32)


def is_wide(width: int, height: int) -> bool:
    return width >= _WIDE[0] and height >= _WIDE[1]


def arrange(width: int, height: int, tab: str, has_picture: bool, has_vectors: bool) -> dict[str, Region]:
    """A small screen has room for the source, the registers and one pane more: `tab`."""
    screen = Region(0, 0, width, height)
    if not is_wide(width, height):
        left, registers = screen.split_vertical(-(24 if width < 110 else 38))
        source, lower = left.split_horizontal(-max(height // 2 - 1, 10))
        return {"source": source, "registers": registers, tab: lower}
    places = {}
    top, bottom = screen.split_horizontal(-(18 if height >= 38 else 12))
    code, places["registers"] = top.split_vertical(-36)
    places["source"], places["instructions"] = code.split_vertical(code.width // 2)
    if has_vectors:
        places["instructions"], places["vectors"] = places["instructions"].split_horizontal(-8)
    if has_picture:
        bottom, places["picture"] = bottom.split_vertical(-36)
    data, places["stack"] = bottom.split_vertical(min(82, bottom.width - 32))
    places["memory"], places["terminal"] = data.split_horizontal(data.height * 3 // 5)
    return places
