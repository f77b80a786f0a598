"""What a GPU hands a thread: its ids, and pointers to the kernel's segments.

llc's legalizer turns the intrinsics that give these into copies of the registers that
`argumentInfo` names. Both spellings read the same inputs here, so they serve before and after.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mir.abi.work_groups import group_count, group_size
from mir.function import Function
from mir.interpreter.registers import overlap
from mir.interpreter.values import ones

if TYPE_CHECKING:
    from mir.interpreter.machine import Machine

_SEGMENT_KEYS = {
    "kernarg": "kernargSegmentPtr",
    "implicitarg": "implicitArgPtr",
    "queue": "queuePtr",  # first, since a test may put it where llc's default has the other
    "dispatch": "dispatchPtr",
}
_ID_KEYS = {
    f"{stem}.id.{axis}": f"{key}{axis.upper()}"
    for stem, key in (("workitem", "workItemID"), ("workgroup", "workGroupID"))
    for axis in "xyz"
}
_APERTURE_REGISTERS = {"$src_shared_base": 3, "$src_private_base": 5}


def read_homes(function: Function) -> dict[str, tuple[str, int]]:
    """The register and the bit mask of each entry in `argumentInfo`."""
    entries = function.header.get("machineFunctionInfo", "argumentInfo")
    homes = {}
    for key, entry in entries.items() if isinstance(entries, dict) else ():
        if isinstance(entry, dict) and isinstance(entry.get("reg"), str):
            mask = str(entry.get("mask", ""))
            homes[key] = entry["reg"], int(mask) if re.fullmatch(r"[1-9]\d{0,9}", mask) else -1
    return homes


def shared_homes(before: Function, after: Function) -> dict[str, tuple[str, int]]:
    """Those of two versions of a function. llc adds defaults, which BEFORE may use otherwise."""
    known = read_homes(before)
    read = {name for each in before.instructions() for name in each.uses if name[0] == "$"}
    return known | {
        key: home
        for key, home in read_homes(after).items()
        if key in known or not any(overlap("amdgcn", home[0], name) for name in read)
    }


def _lowest_bit(mask: int) -> int:
    return mask & -mask


def thread_id(machine: Machine, name: str) -> int:
    """A work-item's or a work-group's id along one axis."""
    is_item = name.startswith("workitem")
    limit = (group_size if is_item else group_count)(machine.entry.function, name[-1])
    usual = machine.lane % limit if len(machine.wave) > 1 and name == "workitem.id.x" else None
    register, mask = machine.entry.homes.get(_ID_KEYS[name], ("", 0))
    if is_item and limit > 1 and machine.entry.homes and not register:
        machine.note_lapse(f"{name} is read, but argumentInfo does not pass it")
    if register and machine.registers.is_given(register):
        return (machine.registers.initial(register, 32) & mask) // _lowest_bit(mask) % limit
    return machine.inputs.in_range(name, 0, limit, usual)


def segment(machine: Machine, name: str) -> int:
    """The address of the kernel's arguments, or of another of its segments."""
    register, _ = machine.entry.homes.get(_SEGMENT_KEYS[name], ("", 0))
    if register and machine.registers.is_given(register):
        return machine.registers.initial(register, 64)
    offset = machine.entry.addresses.implicit_offset
    if name == "implicitarg" and not register and offset is not None:
        return segment(machine, "kernarg") + offset
    return machine.entry.addresses.regions[name].address


def implicit_register(machine: Machine, register: str) -> int | None:
    """The value of an unset register that the hardware or the ABI fills."""
    if register in ("$exec", "$exec_lo", "$exec_hi"):
        active = sum(1 << peer.lane for peer in machine.wave if peer.is_active)
        return active >> 32 if register == "$exec_hi" else active
    addresses = machine.entry.addresses
    if register == addresses.stack_register:
        return (addresses.initial_stack_pointer & ones(64)) << addresses.stack_scale
    if register in _APERTURE_REGISTERS:
        return addresses.aperture(_APERTURE_REGISTERS[register])
    homes = machine.entry.homes
    masks = {key: mask for key, (home, mask) in homes.items() if home == register}
    for name, key in _SEGMENT_KEYS.items():
        if key in masks:
            return segment(machine, name)
    ids = [(name, masks[key]) for name, key in _ID_KEYS.items() if key in masks]
    return sum(thread_id(machine, n) * _lowest_bit(m) & m for n, m in ids) if ids else None
