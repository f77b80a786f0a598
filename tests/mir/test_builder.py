import random

import pytest

import mir
from mir import S32, Builder
from tests.support import function_of, llc

LOOP = """
bb.0:
  successors: %bb.1
  liveins: $vgpr0
  %0:_(s32) = COPY $vgpr0
  %c:_(s1) = G_TRUNC %0(s32)
bb.1:
  successors: %bb.1(0x40000000), %bb.2(0x40000000)
  %1:_(s32) = G_PHI %0(s32), %bb.0, %2(s32), %bb.1
  %2:_(s32) = G_FADD   %1, %0 ; kept as written
  G_BRCOND %c(s1), %bb.1
bb.2:
  $vgpr0 = COPY %2(s32)
  SI_RETURN implicit $vgpr0
"""


def edited(seed):
    draw, function = random.Random(seed), function_of(LOOP)
    builder = Builder(function)
    function.users("%0")  # the lists now exist, and must be kept right
    for _ in range(12):
        source = function.definition(
            draw.choice(
                [r for r, t in function.types.items() if t == S32 and function.definition(r)]
            )
        )
        (old,) = source.defs
        if source.opcode == "G_FNEG" and draw.random() < 0.5:
            builder.replace_uses(old, source.uses[0])
            builder.erase(source)
        elif source.opcode in ("G_FNEG", "G_FADD") and draw.random() < 0.3:
            builder.split_block(source)
        else:
            users = function.users(old)
            builder.replace_uses(old, builder.after(source).build("G_FNEG", S32, old), users)
    return function


def shape(function):
    users = {reg: sorted(map(str, function.users(reg))) for reg in function.graph}
    return users, set(function.graph.edges), set(function.cfg.edges)


@pytest.mark.parametrize("seed", range(30))
def test_an_edited_function_is_the_one_that_its_text_gives(seed):
    function = edited(seed)
    mir.verify(function)
    (reread,) = mir.parse(str(function))
    assert shape(function) == shape(reread) == shape(function.copy())


@pytest.mark.needs("llc-22")
def test_llc_accepts_edited_functions():
    text = "".join(str(edited(seed)).replace("unnamed", f"f{seed}") for seed in range(30))
    assert llc(text, "-mtriple=amdgcn", "-run-pass=none").count("G_PHI") == 30


def test_an_edit_leaves_other_lines_and_copies_alone():
    function = function_of(LOOP)
    copy, before = function.copy(), str(function)
    Builder(function).at_end(function.block(1)).fconstant(S32, 3)
    added = "    %3:_(s32) = G_FCONSTANT float 3.000000e+00\n"
    assert str(function) == before.replace("    G_BRCOND", added + "    G_BRCOND")
    assert str(copy) == before


def test_observers_hear_which_registers_changed():
    function, heard = function_of(LOOP), []
    function.observers.append(heard.append)
    Builder(function).update(function.definition("%2"), operation="G_FMUL")
    assert [(edit.registers, edit.changes_control_flow) for edit in heard] == [(("%2",), False)]


def test_the_verifier_finds_a_bad_edit():
    function = function_of(LOOP)
    Builder(function).erase(function.definition("%c"))
    with pytest.raises(mir.MirError, match="%c is used but never defined"):
        mir.verify(function)
