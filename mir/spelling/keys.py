"""Misspellings in a function's YAML. It is searched as text, since loading it all is slow."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from mir.errors import MirWarning
from mir.header import SWITCH_KEYS, TRUTH, Header
from mir.spelling.code import slips_in_registers
from mir.spelling.nearest import Slip, nearest, words

_INFO = "machineFunctionInfo"
_MODE_KEYS = words("""ieee dx10-clamp fp32-input-denormals fp32-output-denormals
    fp64-fp16-input-denormals fp64-fp16-output-denormals""")
_ARGUMENT_KEYS = words("""argumentInfo reg offset mask privateSegmentBuffer dispatchPtr queuePtr
    kernargSegmentPtr dispatchID flatScratchInit privateSegmentSize workGroupIDX workGroupIDY
    workGroupIDZ workGroupInfo LDSKernelId privateSegmentWaveByteOffset implicitArgPtr
    implicitBufferPtr workItemIDX workItemIDY workItemIDZ firstKernArgPreloadReg""")
_OBJECT_KEYS = (
    words("id size alignment offset"),
    words("""name type stack-id callee-saved-register callee-saved-restored local-offset isAliased
        isImmutable debug-info-variable debug-info-expression debug-info-location"""),
)
# For the top level and each of its keys: the keys at any depth below that we read, and the others.
_KEYS = {
    "": (
        (
            *sorted(SWITCH_KEYS),
            *words(f"name body registers liveins stack fixedStack constants jumpTable {_INFO}"),
        ),
        words("""alignment exposesReturnsTwice hasWinCFI noVRegs hasFakeUses callsEHReturn
            callsUnwindInit hasEHContTarget hasEHCatchret hasEHScopes hasEHFunclets isOutlined
            debugInstrRef failsVerification tracksDebugUserValues calleeSavedRegisters frameInfo
            entry_values callSites debugValueSubstitutions machineMetadataNodes calledGlobals"""),
    ),
    "registers": (words("id class"), words("preferred-register flags")),
    "liveins": (words("reg virtual-reg"), ()),
    "stack": _OBJECT_KEYS,
    "fixedStack": _OBJECT_KEYS,
    "constants": (words("id value alignment"), ("isTargetSpecific",)),
    "jumpTable": (words("entries id blocks"), ("kind",)),
    "frameInfo": (
        words("adjustsStack hasCalls"),
        words("""isFrameAddressTaken isReturnAddressTaken hasStackMap hasPatchPoint stackSize
            offsetAdjustment maxAlignment stackProtector functionContext maxCallFrameSize
            cvBytesOfCalleeSavedRegisters hasOpaqueSPAdjustment hasVAStart hasMustTailInVarArgFunc
            hasTailCall isCalleeSavedInfoValid localFrameSize savePoint restorePoint point
            registers"""),
    ),
    _INFO: (
        _MODE_KEYS
        + _ARGUMENT_KEYS
        + words("""mode isEntryFunction explicitKernArgSize scratchRSrcReg frameOffsetReg
            stackPtrOffsetReg"""),
        words("""maxKernArgAlign ldsSize gdsSize dynLDSAlign isChainFunction noSignedZerosFPMath
            memoryBound waveLimiter hasSpilledSGPRs hasSpilledVGPRs numWaveDispatchSGPRs
            numWaveDispatchVGPRs bytesInStackArgArea returnsVoid psInputAddr psInputEnable
            maxMemoryClusterDWords highBitsOf32BitAddress occupancy spillPhysVGPRs wwmReservedRegs
            scavengeFI vgprForAGPRCopy sgprForEXECCopy longBranchReservedReg hasInitWholeWave
            dynamicVGPRBlockSize scratchReservedForDynamicVGPRs numKernargPreloadSGPRs
            isWholeWaveFunction hasRedZone stackSizeSVE stackSizeZPR stackSizePPR hasStackFrame
            hasStreamingModeChanges varArgsFrameIndex varArgsSaveSize amxProgModel isLRSpilled"""),
    ),
}
_TOP_KEYS = frozenset({"", "..."}.union(*_KEYS[""]))
_SECTIONS = tuple(key for key in _KEYS if key)
_WITH_REGISTERS = ("liveins", _INFO)
# A key, or else a comment or a quoted value, in which a colon marks none.
_KEY = re.compile(r"""(?<![\w-])(["']?)([A-Za-z][\w-]*+)\1 *+:(?=\s)|'[^']*+'|"[^"]*+"|#.*""")
_TWO_SLIPS_FROM = 8  # letters in a key


def misspelt_keys(header: Header, arch: str) -> Iterator[MirWarning]:
    sections = header.sections
    if not _TOP_KEYS.issuperset(sections):
        for key in sections:
            if key in ("mode", "argumentInfo", *_MODE_KEYS):
                yield _misplaced(header, key, key)
            elif key not in _TOP_KEYS and (slip := _key_slip(key, "")):
                yield slip.at(header.locate_word(key, key))
    for key in _SECTIONS:
        if key in sections and not (key == "registers" and _is_llcs_list(sections[key].text)):
            for slip in _slips_under(key, sections[key].text, arch):
                yield slip.at(header.locate_word(key, slip.word))
    for key in sorted(SWITCH_KEYS):
        if key in sections and not sections[key].text.endswith((" true\n", " false\n")):
            value = header.get(key)
            meant = isinstance(value, str) and nearest(value, ("true", "false"))
            if meant and value not in TRUTH:
                yield Slip("value", value, meant).at(header.locate_word(key, value))
    if _INFO in sections and (strays := _mode_keys_outside_mode(sections[_INFO].text)):
        yield from (_misplaced(header, _INFO, key) for key in strays)


def misspelling_of(key: str, header: Header) -> MirWarning | None:
    """The misspelt top-level key that stands for one that is missing."""
    slips = (_key_slip(each, "") for each in header.sections if each not in _TOP_KEYS)
    slip = next((slip for slip in slips if slip and slip.meant == key), None)
    return slip.at(header.locate_word(slip.word, slip.word)) if slip else None


def _is_llcs_list(text: str) -> bool:
    """`registers` is a third of a file, so its keys are counted, which is quicker than a search."""
    keys = (" id:", " class:", " preferred-register:", " flags:")
    return text.count(":") == 1 + sum(map(text.count, keys))


@functools.lru_cache(maxsize=256)
def _slips_under(section: str, text: str, arch: str) -> tuple[Slip, ...]:
    keys = dict.fromkeys(key for _, key in _KEY.findall(text)[1:] if key)
    slips = [slip for key in keys if (slip := _key_slip(key, section))]
    if section in _WITH_REGISTERS:
        slips += slips_in_registers(re.sub("#.*", "", text), arch)
    return tuple(dict.fromkeys(slips))


@functools.lru_cache(maxsize=1 << 10)
def _key_slip(key: str, section: str) -> Slip | None:
    read, unread = _KEYS[section]
    if key in read or key in unread or key == section:
        return None
    meant = nearest(key, read + unread, slips=2 if len(key) >= _TWO_SLIPS_FROM else 1)
    return Slip("key", key, meant, meant in read) if meant else None


@functools.lru_cache(maxsize=256)
def _mode_keys_outside_mode(text: str) -> tuple[str, ...]:
    """Those that have lost their indentation, and so stand directly under machineFunctionInfo."""
    indent = re.match(r"[^\n{]*\n(?>(?:[ \t]*(?:#.*)?\n)*)( +)\w", text)
    return tuple(key for key in _MODE_KEYS if indent and f"\n{indent[1]}{key}:" in text)


def _misplaced(header: Header, section: str, key: str) -> MirWarning:
    parent = "mode" if key in _MODE_KEYS else _INFO
    cause = f"`{key}` means nothing here; did you mean to indent it under `{parent}:`?"
    return MirWarning(cause, header.locate_word(section, key))
