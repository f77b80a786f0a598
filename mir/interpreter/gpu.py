"""What a GPU hands a thread: its ids, and pointers to the kernel's segments.

llc's legalizer turns the intrinsics that give these into copies of the registers that
`argumentInfo` names. Both spellings read the same inputs here, so they serve before and after.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mir.function import Function
from mir.work_groups import group_size

if TYPE_CHECKING:
    from mir.interpreter.machine import Machine

_SEGMENT_KEYS = {
    "kernarg": "kernargSegmentPtr",
    "implicitarg": "implicitArgPtr",
    "dispatch": "dispatchPtr",
    "queue": "queuePtr",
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


def _lowest_bit(mask: int) -> int:
    return mask & -mask


def thread_id(machine: Machine, name: str) -> int:
    """A work-item's or a work-group's id along one axis."""
    is_item = name.startswith("workitem")
    limit = group_size(machine.entry.function, name[-1]) if is_item else 1 << 32
    usual = machine.lane % limit if len(machine.wave) > 1 and name == "workitem.id.x" else None
    register, mask = machine.entry.homes.get(_ID_KEYS[name], ("", 0))
    if register and machine.registers.is_given(register):
        return (machine.registers.initial(register, 32) & mask) // _lowest_bit(mask) % limit
    return machine.inputs.in_range(name, 0, limit, usual)


def segment(machine: Machine, name: str) -> int:
    """The address of the kernel's arguments, or of another of its segments."""
    register, _ = machine.entry.homes.get(_SEGMENT_KEYS[name], ("", 0))
    if register and machine.registers.is_given(register):
        return machine.registers.initial(register, 64)
    size = str(machine.entry.function.header.get("machineFunctionInfo", "explicitKernArgSize"))
    if name == "implicitarg" and not register and re.fullmatch(r"\d{1,9}", size):
        return segment(machine, "kernarg") + (int(size) + 7 & -8)
    return machine.entry.addresses.regions[name].address


def implicit_register(machine: Machine, register: str) -> int | None:
    """The value of an unset register that the hardware or the ABI fills."""
    if register in ("$exec", "$exec_lo", "$exec_hi"):
        active = sum(1 << peer.lane for peer in machine.wave if peer.is_active)
        return active >> 32 if register == "$exec_hi" else active
    if register in _APERTURE_REGISTERS:
        return machine.entry.addresses.aperture(_APERTURE_REGISTERS[register])
    homes = machine.entry.homes
    masks = {key: mask for key, (home, mask) in homes.items() if home == register}
    for name, key in _SEGMENT_KEYS.items():
        if key in masks:
            return segment(machine, name)
    ids = [(name, masks[key]) for name, key in _ID_KEYS.items() if key in masks]
    return sum(thread_id(machine, n) * _lowest_bit(m) & m for n, m in ids) if masks else None
