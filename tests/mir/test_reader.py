import pickle
import re

import networkx as nx
import pytest

import mir
from mir import LLT, Flush
from mir.reader import source
from tests.support import function_of, llc

CLEAN = """\
# RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 %s
---
name: pick
tracksRegLiveness: true
machineFunctionInfo:
  mode:
    ieee: false
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1
    ; a comment
    %0:_(s32) = COPY $vgpr0
    %limit:_(s32) = G_FCONSTANT float 1.0 ; another
    %2:_(s1) = nnan G_FCMP floatpred(olt), %0(s32), %limit
    G_BRCOND %2(s1), %bb.2

  bb.1:
    %3:_(s32) = G_FMINNUM %0, %limit

  bb.2:
    %4:_(s32) = G_PHI %0(s32), %bb.0, %3(s32), %bb.1
    $vgpr0 = COPY %4(s32)
    SI_RETURN implicit $vgpr0
...
"""


def meaning(module):
    return [(f.name, f.target, f.mode, list(map(str, f.instructions()))) for f in module]


def test_printing_keeps_every_line():
    assert str(mir.parse(CLEAN)) == CLEAN


def test_comments_can_be_dropped():
    text = mir.parse(CLEAN.replace("ieee: false", "ieee: false # off")).text(comments=False)
    assert not re.search("[;#]", text)
    assert meaning(mir.parse(text, "amdgcn-amd-amdhsa", "gfx900")) == meaning(mir.parse(CLEAN))


def test_graphs():
    function = mir.parse(CLEAN)["pick"]
    assert isinstance(function.graph, nx.DiGraph)
    assert set(function.graph.successors("%0")) == {"%2", "%3", "%4"}
    assert function.graph.nodes["%3"]["instruction"].opcode == "G_FMINNUM"
    assert set(function.cfg.edges) == {(0, 1), (0, 2), (1, 2)}
    assert function.dominators.parent == {1: 0, 2: 0}


def indent_with_tabs(width):
    return re.sub(rf"(?m)^(?: {{{width}}})+", lambda run: "\t" * (len(run[0]) // width), CLEAN)


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "latin-1": CLEAN.replace("a comment", "café").replace("false", "false # é").encode("latin-1"),
    "tabs": indent_with_tabs(2).encode(),
    "tabs and spaces": indent_with_tabs(4).encode(),
    "trailing blanks": CLEAN.replace("\n", " \t \n").encode(),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n\n")).encode(),
    "lines of blanks": ("\t\n" + CLEAN.replace("\n", "\n \t\n")).encode(),
    "no end": CLEAN.removesuffix("\n...\n").encode(),
    "no start": CLEAN.replace("---\n", "").encode(),
    "empty document": (CLEAN + "---\n...\n").encode(),
    "quoted name": CLEAN.replace("pick", '"pick"').encode(),
    "quoted keys": CLEAN.replace("name:", "'name':").replace("mode:", '"mode":').encode(),
    "flow mode": CLEAN.replace("\n  mode:\n    ieee: false", " { mode: { ieee: false } }").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(how, tmp_path):
    (tmp_path / "a.mir").write_bytes(SAVED[how])
    assert meaning(mir.load(tmp_path / "a.mir")) == meaning(mir.parse(CLEAN))


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("how", SAVED)
def test_llc_reads_our_print_of_it(how, tmp_path):
    (tmp_path / "a.mir").write_bytes(SAVED[how])
    flags = "-mtriple=amdgcn", "-run-pass=none"
    assert llc(mir.load(tmp_path / "a.mir").text(comments=False), *flags) == llc(CLEAN, *flags)


@pytest.mark.parametrize("size", [1, 2, 7, 64])
def test_reading_in_chunks_changes_nothing(size, monkeypatch):
    text = CLEAN + CLEAN.replace("pick", "second")
    monkeypatch.setattr(source, "_CHUNK", size)
    module = mir.parse(text)
    assert str(module) == text
    assert module["second"].definition("%3").line == 42


def test_a_bare_body():
    body = CLEAN.partition("body: |\n")[2]
    assert meaning([function_of(body)])[0][3] == meaning(mir.parse(CLEAN))[0][3]
    assert function_of("\n%0:_(s8) = G_IMPLICIT_DEF").definition("%0").line == 2


@pytest.mark.needs("llc-22")
def test_a_function_pasted_from_print_after():
    import subprocess

    ir = """define float @f(ptr addrspace(1) %p, float %x, i1 %c) {
      entry: %slot = alloca float, addrspace(5)
        store volatile float %x, ptr addrspace(5) %slot
        br i1 %c, label %if.then, label %done
      if.then: %y = load float, ptr addrspace(1) %p
        br label %done
      done: %z = phi float [%x, %entry], [%y, %if.then]
        ret float %z }"""
    command = (
        "llc-22 -mtriple=amdgcn -global-isel -print-after=irtranslator -stop-after=irtranslator"
    )
    done = subprocess.run(command.split(), input=ir, text=True, capture_output=True, check=True)
    pasted, saved = mir.parse(done.stderr, "amdgcn"), mir.parse(done.stdout)
    for module in (pasted, mir.parse(llc(str(pasted), "-mtriple=amdgcn", "-run-pass=none"))):
        assert [i.operation for i in module["f"].instructions()] == [
            i.operation for i in saved["f"].instructions()
        ]
    assert pasted["f"].types == saved["f"].types


DUMP = """\
# *** IR Dump After IRTranslator (irtranslator) ***:
# Machine code for function -[A b:]: IsSSA, TracksLiveness
Frame Objects:
  fi#-2: size=4, align=8, fixed, at location [SP+8]
  fi#-1: size=4, align=16, fixed, at location [SP]
  fi#0: variable sized, align=1, at location [SP]

bb.1.entry:
  %0:_(p0) = G_FRAME_INDEX %fixed-stack.1
  DBG_VALUE %0:_(p0), $noreg, !"p", !DIExpression(), debug-location !7; a.c:0 line no:3
  %1:_(s32) = G_LOAD %0:_(p0), debug-location !8 :: (load (s32) from %ir.p); a.c:3:9
  LIFETIME_START %stack.0

# End machine code for function -[A b:].
"""


def test_a_dump_keeps_its_name_and_frame():
    function = mir.parse(DUMP)["-[A b:]"]
    frame = [function.stack_object(mir.StackRef(index, True)) for index in (0, 1)]
    assert [(each.alignment, each.offset) for each in frame] == [(8, 8), (16, 0)]


@pytest.mark.needs("llc-22")
def test_llc_reads_our_print_of_a_dump_with_debug_info():
    assert "G_LOAD" in llc(str(mir.parse(DUMP)), "-mtriple=aarch64", "-run-pass=none")


def test_dumps_of_one_function_after_several_passes():
    ir = "; *** IR Dump After CodeGen Prepare ***\ndefine void @f() {\nbody:\n  ret void\n}\n"
    assert [each.name for each in mir.parse(ir + DUMP * 2)] == ["-[A b:]", "-[A b:]#2"]


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("%0:_(s32) = G_IMPLICIT_DEF\n%1:_(s32) = G_FADD %0\n", "G_FADD"),
        ("\t  %0:_(q32) = G_IMPLICIT_DEF\n", "q32"),
        (DUMP.replace("G_LOAD %0", "G_FADD %0"), "G_FADD"),
    ],
    ids=range(3),
)
def test_an_error_in_pasted_code_points_into_the_input(text, fragment):
    with pytest.raises(mir.MirError) as caught:
        mir.parse(text)
    place = caught.value.location
    assert place.text == text.split("\n")[place.line - 1]
    assert place.text[place.column - 1 :].startswith(fragment)


BROKEN = [
    ("G_FMINNUM %0, %limit", "G_FMINNUM %0", 18, "takes 2 operands, not 1"),
    ("G_FMINNUM %0, %limit", "G_FMINNUM %0, %2", 18, "mismatched types"),
    ("G_FMINNUM %0, %limit", "G_FMINNUM %0, 1", 18, "needs a register"),
    ("G_FMINNUM %0, %limit", "G_FMINNUM %0, %9", 18, "%9 is used but never defined"),
    ("G_FMINNUM %0, %limit", "G_FMINNUM %0(s64), %limit", 18, "%0 is s32 elsewhere"),
    ("G_FMINNUM %0, %limit", "G_FPEXT %0", 18, "wider"),
    ("G_FMINNUM %0, %limit", "", 18, "expected an opcode"),
    ("float 1.0", "double 1.0", 13, "as wide as"),
    ("(olt)", "(less)", 14, "floatpred takes one of"),
    ("%2(s1), %bb.2", "%2(s1), %bb.7", 15, "no block %bb.7"),
    ("liveins: $vgpr0, $vgpr1", "successors: %bb.5", 10, "no block %bb.5"),
    ("%3:_(s32)", "%3:_(s32", 18, "not closed"),
    ("%3:_(s32)", "%3:_(q32)", 18, "not a type"),
    ("%3:_(s32)", "%3:_(s999999999)", 18, "limit"),
    ("%3:_(s32)", "%3:_(<999999999 x s32>)", 18, "limit"),
    ("  bb.1:", "  bb.0:", 17, "more than once"),
    ("  bb.1:", "bb.1:", 17, "not indented"),
    ("  bb.0:\n", "", 9, "after a block's label"),
    ("ieee: false", "ieee: maybe", 7, "true or false"),
    ("ieee: false", "ieee: [", 7, "bad YAML"),
    ("ieee: false", "ieee: " + "[" * 99999 + "]" * 99999, 7, "limit"),
    ("ieee: false", "a: &a [x]\n    b: [*a, *a]", 8, "alias"),
    ("name: pick\n", "", 7, "no `name:`"),
    ("; a comment", "\0", 11, "binary"),
    ("...\n", CLEAN, 26, "came before"),
]


@pytest.mark.parametrize(("old", "new", "line", "cause"), BROKEN, ids=[case[3] for case in BROKEN])
def test_a_broken_file_gets_a_located_error(old, new, line, cause):
    with pytest.raises(mir.MirError) as caught:
        mir.parse(CLEAN.replace(old, new), file="a.mir")
    assert re.match(rf"a\.mir:{line}:\d+: error: .*{re.escape(cause)}", str(caught.value))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_file_cut_off_inside_an_instruction():
    line = "    %3:_(s32) = G_FMINNUM %0, %limit"
    top = CLEAN.partition("    %2:")[0]
    for length in range(5, len(line)):
        with pytest.raises(mir.MirError, match=":14:"):
            mir.parse(top + line[:length])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"# only a comment\n", "empty"),
        (b"--- |\n  define void @f() {\n", "ends inside its IR"),
        (b"--- |\n  !0 = !{}\n--- |\n...\n", "one IR module"),
        (b"BC\xc0\xde\x35\x14", "bitcode.*llc -global-isel -stop-before=legalizer"),
        (b"; ModuleID = 'a'\ndefine void @f() {\n  ret void\n}\n", "LLVM IR.*-stop-before"),
        (b"define void @f() {\nbody:\n  ret void\n}\n", "LLVM IR"),
        (b"\t.text\nf:\n\tret\n", "assembly.*-stop-before"),
        (b"Segmentation fault\n", "not MIR"),
        (CLEAN.encode("utf-16")[:-1], "damaged UTF-16"),
        (b"\x7fELF\x02\x01\x01\0", "binary"),
        (b"x" * (mir.limits.LINE_LENGTH + 2**19), "longer than the limit"),
    ],
    ids=range(12),
)
def test_a_file_that_is_not_mir(content, cause, tmp_path):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(mir.MirError, match=cause):
        mir.load(tmp_path / "a")


def test_a_directory(tmp_path):
    with pytest.raises(mir.MirError, match="cannot read"):
        mir.load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "register", "cause"),
    [
        ("FMINNUM %0,", "FMINNUM %3,", "%3", "uses itself"),
        ("FMINNUM %0,", "FMINNUM %9:_(s32),", "%9", "never defined"),
        ("    %3:_", "    %0:_(s32) = COPY $vgpr1\n    %3:_", "%0", "more than once"),
        ("COPY %4", "COPY %3", "%3", "does not dominate"),
        (", %3(s32), %bb.1", "", "%4", "no value for %bb.1"),
    ],
)
def test_an_ssa_fault_loads_with_nothing_known(old, new, register, cause):
    function = mir.parse(CLEAN.replace(old, new))["pick"]
    assert function.definition(register) is None
    for refuse in (function.require_ssa, lambda: mir.verify(function)):
        with pytest.raises(mir.MirError, match=cause):
            refuse()


def test_wrong_names_get_the_nearest_known_ones():
    with pytest.raises(mir.MirError, match=r"did you mean .*gfx900"):
        mir.parse(CLEAN, cpu="gfx9000")
    with pytest.raises(KeyError, match="did you mean pick"):
        mir.parse(CLEAN)["pik"]


def test_every_kind_of_operand():
    function = function_of("""
        %p:sgpr(p3) = G_GLOBAL_VALUE @"a b" + 4
        %v:_(<vscale x 2 x s16>) = G_LOAD %p :: (volatile load (s32) from @x, align 2)
        %f:_(<2 x bf16>) = G_IMPLICIT_DEF
        %s:_(<2 x bf16>) = G_SHUFFLE_VECTOR %f, %f, shufflemask(3, undef)
        BUNDLE implicit-def $scc {
          %t:sreg_32 = S_THING killed $sgpr0, -1, &"x,y", implicit %p, debug-location !3
        }
    """)
    address, load, _, shuffle, _, thing = function.instructions()
    assert address.immediates == (mir.GlobalRef("a b", 4),)
    assert (function.types["%p"].width, function.bank("%p")) == (32, "sgpr")
    assert function.types["%v"] == LLT(16, 2, is_vector=True, is_scalable=True)
    (memory,) = load.memory
    assert (memory.size, memory.alignment, memory.flags) == (
        32,
        2,
        ("volatile",),
    )
    assert function.float_format("%s") == mir.BFLOAT
    assert shuffle.immediates[0].lanes == (3, None)
    assert (thing.uses, thing.implicit_uses) == (("$sgpr0",), ("%p",))
    assert str(thing) == thing.text.strip().replace("%p", "%p(p3)")


def with_ir(convention="", attributes="", mode="dx10-clamp: true", triple="amdgcn--", **flags):
    ir = f"""--- |
  target triple = "{triple}"
  define {convention} void @pick(<2 x half> %a, float nofpclass(nan ninf) %b) #0 {{ ret void }}
  attributes #0 = {{ nounwind {attributes} }}
...
"""
    return mir.parse(ir + CLEAN.replace("ieee: false", mode), **flags)["pick"]


def test_where_the_target_comes_from():
    assert mir.parse(CLEAN).target == mir.Target("amdgcn-amd-amdhsa", "gfx900")
    assert mir.parse(CLEAN, cpu="tahiti").target.generation == 6
    assert with_ir(triple="arm64-apple-ios").target == mir.Target("arm64-apple-ios")
    assert with_ir(triple="amdgpu12.00-amd-amdhsa").target.cpu == "gfx1200"
    assert with_ir(attributes='"target-cpu"="gfx1030"', cpu="gfx900").target.wave_size == 32


def test_where_the_mode_comes_from():
    assert with_ir("amdgpu_ps", cpu="gfx900").mode.ieee
    assert not with_ir("amdgpu_ps", cpu="gfx1200").mode.ieee
    assert with_ir(mode="ieee: false", cpu="gfx1200").mode.ieee
    in_ir = '"denormal-fp-math-f32"="preserve-sign"'
    in_yaml = "fp32-input-denormals: false"
    assert with_ir("", in_ir, in_yaml).mode.float_denormals.inputs == (Flush.SIGNED_ZERO,)
    for one in (with_ir("", in_ir), with_ir(mode=in_yaml)):
        assert set(one.mode.float_denormals.inputs) == {Flush.SIGNED_ZERO, Flush.KEEP}
        assert not one.mode.other_denormals.may_flush


def test_parameters_and_declarations():
    function = with_ir()
    assert [p.type for p in function.ir.parameters] == ["<2 x half>", "float"]
    assert function.ir.parameters[1].nofpclass.names == ["snan", "qnan", "ninf"]
    with pytest.raises(mir.MirError, match=r":3:.*conflicts"):
        function.module_ir.declare("pick", "float", [])


def test_a_bar_in_a_comment_does_not_begin_ir():
    text = CLEAN.replace("name: pick", "# llc | FileCheck\nname: pick")
    assert meaning(mir.parse(text)) == meaning(mir.parse(CLEAN))


def test_a_comment_among_the_registers_declares_nothing():
    registers = "registers:\n  - { id: 0, class: _ }\n# CHECK: - { id: 0, class: vgpr }\n"
    function = mir.parse(CLEAN.replace("body:", registers + "body:"))["pick"]
    assert function.bank("%0") == "_"
