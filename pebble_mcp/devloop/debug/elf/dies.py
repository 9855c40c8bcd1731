"""Reading DWARF's entries, across its versions."""

from collections.abc import Iterator
from typing import Any

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry

_ADDRESS_OPERATION = 0x03
_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")


def own(die: DIE, attribute: str, default: Any = None) -> Any:
    found = die.attributes.get(f"DW_AT_{attribute}")
    return default if found is None else found.value


def declaring(die: DIE, attribute: str) -> DIE | None:
    """The entry that has the attribute: this one, or the declaration that it is an instance of."""
    if f"DW_AT_{attribute}" in die.attributes:
        return die
    origin = next((name for name in _ORIGINS if name in die.attributes), None)
    return declaring(die.get_DIE_from_attribute(origin), attribute) if origin else None


def name_of(die: DIE) -> str:
    holder = declaring(die, "name")
    return str(own(holder, "name").decode(errors="replace")) if holder else ""


def referred(die: DIE, attribute: str) -> DIE | None:
    holder = declaring(die, attribute)
    return holder.get_DIE_from_attribute(f"DW_AT_{attribute}") if holder else None


def children(die: DIE, *tags: str) -> Iterator[DIE]:
    wanted = {f"DW_TAG_{tag}" for tag in tags}
    return (child for child in die.iter_children() if child.tag in wanted)


def base_address(die: DIE) -> int:
    return int(own(die.cu.get_top_DIE(), "low_pc", 0))


def ranges(die: DIE) -> list[range]:
    """The code that a function or a block covers."""
    if (low := own(die, "low_pc")) is not None and "DW_AT_high_pc" in die.attributes:
        high = die.attributes["DW_AT_high_pc"]
        return [range(low, high.value + (0 if high.form == "DW_FORM_addr" else low))]
    lists = die.dwarfinfo.range_lists()
    if lists is None or own(die, "ranges") is None:
        return []
    found, base = [], base_address(die)
    assert isinstance(die.cu, CompileUnit)
    for entry in lists.get_range_list_at_offset(own(die, "ranges"), die.cu):
        if isinstance(entry, BaseAddressEntry):
            base = entry.base_address
        else:
            shift = 0 if entry.is_absolute else base
            found.append(range(entry.begin_offset + shift, entry.end_offset + shift))
    return found


def variables_within(block: DIE) -> Iterator[DIE]:
    """Its own, and those of every block and inlined function in it."""
    yield from children(block, "variable")
    for inner in children(block, "lexical_block", "inlined_subroutine"):
        yield from variables_within(inner)


def is_static(variable: DIE) -> bool:
    """Whether its location is one fixed address."""
    location = own(variable, "location")
    return isinstance(location, list) and len(location) == 5 and location[0] == _ADDRESS_OPERATION
