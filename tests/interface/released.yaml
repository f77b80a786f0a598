# The released interface, as describe.py records it. Never remove or change a line.
python:
  gisel.cli.main: (argv=None)
  mir.BFLOAT: value
  mir.DOUBLE: value
  mir.FLOAT: value
  mir.HALF: value
  mir.LLT: (width, lanes=1, is_vector=False, is_scalable=False, kind='s', address_space=0)
  mir.LLT.element: attribute
  mir.LLT.float_format: attribute
  mir.LLT.is_pointer: attribute
  mir.LLT.is_vector: attribute
  mir.LLT.lanes: attribute
  mir.LLT.parse: (text, pointer_width=...)
  mir.LLT.size: attribute
  mir.LLT.width: attribute
  mir.LLT.with_lanes: (lanes)
  mir.LLT.with_width: (width, kind='s')
  mir.S1: value
  mir.S8: value
  mir.S16: value
  mir.S32: value
  mir.S64: value
  mir.Block: (function, number, heading, line=0, declared_successors=None, first=None, last=None, layout_next=None, trailing='')
  mir.Block.__iter__: ()
  mir.Block.forget_successors: ()
  mir.Block.function: attribute
  mir.Block.line: attribute
  mir.Block.link: (instruction, after)
  mir.Block.number: attribute
  mir.Block.predecessors: attribute
  mir.Block.successors: attribute
  mir.Block.unlink: (instruction)
  mir.BlockRef: (number, name='')
  mir.BlockRef.name: attribute
  mir.BlockRef.number: attribute
  mir.BooleanContents: class
  mir.BooleanContents.UNDEFINED: member
  mir.BooleanContents.ZERO_OR_ALL_ONES: member
  mir.BooleanContents.ZERO_OR_ONE: member
  mir.Booleans: (integer=..., floating=..., vector=...)
  mir.Booleans.contents: (*, is_vector, is_float)
  mir.Booleans.floating: attribute
  mir.Booleans.integer: attribute
  mir.Booleans.vector: attribute
  mir.Builder: (function)
  mir.Builder.after: (instruction)
  mir.Builder.at_end: (block)
  mir.Builder.at_start: (block)
  mir.Builder.before: (instruction)
  mir.Builder.build: (operation, result, *operands, flags=())
  mir.Builder.constant: (type, value)
  mir.Builder.erase: (instruction)
  mir.Builder.fconstant: (type, value=None, *, bits=0)
  mir.Builder.function: attribute
  mir.Builder.insert: (operation, results=(), operands=(), *, flags=(), memory=())
  mir.Builder.new_block: (after)
  mir.Builder.new_register: (type, bank='_')
  mir.Builder.replace_uses: (old, new, users=None)
  mir.Builder.split_block: (first_moved)
  mir.Builder.update: (instruction, *, operation=None, results=None, operands=None, flags=None)
  mir.DenormalMode: (inputs=..., outputs=...)
  mir.DenormalMode.inputs: attribute
  mir.DenormalMode.join: (other)
  mir.DenormalMode.outputs: attribute
  mir.DenormalMode.parse: (text)
  mir.Environment: (mode=..., booleans=..., nan_model='hardware', minnum='libm')
  mir.Environment.arithmetic_quiets: attribute
  mir.Environment.booleans: attribute
  mir.Environment.canonicalize_quiets: attribute
  mir.Environment.denormals: (format)
  mir.Environment.minnum: attribute
  mir.Environment.mode: attribute
  mir.Environment.nan_model: attribute
  mir.FPClass: class
  mir.FPClass.ALL: member
  mir.FPClass.FINITE: member
  mir.FPClass.INF: member
  mir.FPClass.NAN: member
  mir.FPClass.NEGATIVE: member
  mir.FPClass.NINF: member
  mir.FPClass.NNORM: member
  mir.FPClass.NONE: member
  mir.FPClass.NORM: member
  mir.FPClass.NSUB: member
  mir.FPClass.NZERO: member
  mir.FPClass.PINF: member
  mir.FPClass.PNORM: member
  mir.FPClass.POSITIVE: member
  mir.FPClass.PSUB: member
  mir.FPClass.PZERO: member
  mir.FPClass.QNAN: member
  mir.FPClass.SNAN: member
  mir.FPClass.SUB: member
  mir.FPClass.ZERO: member
  mir.FPClass.__and__: (other)
  mir.FPClass.__contains__: (other)
  mir.FPClass.__invert__: ()
  mir.FPClass.__or__: (other)
  mir.FPClass.of: (names)
  mir.FPMode: (ieee=True, dx10_clamp=True, float_denormals=..., other_denormals=...)
  mir.FPMode.dx10_clamp: attribute
  mir.FPMode.float_denormals: attribute
  mir.FPMode.ieee: attribute
  mir.FPMode.other_denormals: attribute
  mir.FloatFormat: (name, exponent_bits, fraction_bits)
  mir.FloatFormat.classify: (bits)
  mir.FloatFormat.name: attribute
  mir.FloatFormat.width: attribute
  mir.FloatLiteral: (type_name, bits)
  mir.FloatLiteral.bits: attribute
  mir.FloatLiteral.format: attribute
  mir.Flush: class
  mir.Flush.KEEP: member
  mir.Flush.POSITIVE_ZERO: member
  mir.Flush.SIGNED_ZERO: member
  mir.Function: (name, header, target, mode, ir, module_ir, blocks=..., types=..., observers=..., ssa_faults=..., leading='', is_edited=False, numbered_blocks=..., definitions=..., not_ssa=..., banks=..., user_lists=None, next_register=None)
  mir.Function.announce: (edit)
  mir.Function.append_block: (number, heading, line)
  mir.Function.bank: (register)
  mir.Function.block: (number)
  mir.Function.blocks: attribute
  mir.Function.cfg: attribute
  mir.Function.copy: ()
  mir.Function.definition: (register)
  mir.Function.environment: (nan_model='hardware', minnum='libm')
  mir.Function.error: (instruction, cause, at='')
  mir.Function.float_format: (register)
  mir.Function.graph: attribute
  mir.Function.instructions: ()
  mir.Function.locate: (instruction=None)
  mir.Function.mode: attribute
  mir.Function.name: attribute
  mir.Function.operand_format: (instruction, register)
  mir.Function.predecessors: (block)
  mir.Function.range_of: (memory)
  mir.Function.require_ssa: ()
  mir.Function.ssa_faults: attribute
  mir.Function.stack_object: (reference)
  mir.Function.target: attribute
  mir.Function.types: attribute
  mir.Function.users: (register)
  mir.GlobalRef: (name, offset=0)
  mir.GlobalRef.name: attribute
  mir.Immediate: (value)
  mir.Immediate.value: attribute
  mir.Instruction: (form, virtuals, defs, uses, block, line=0, text=None, prev=None, next=None, trailing='')
  mir.Instruction.block: attribute
  mir.Instruction.defs: attribute
  mir.Instruction.flags: attribute
  mir.Instruction.immediates: attribute
  mir.Instruction.incoming: attribute
  mir.Instruction.line: attribute
  mir.Instruction.memory: attribute
  mir.Instruction.opcode: attribute
  mir.Instruction.operands: attribute
  mir.Instruction.operation: attribute
  mir.Instruction.reads: attribute
  mir.Instruction.results: attribute
  mir.Instruction.text: attribute
  mir.Instruction.uses: attribute
  mir.IntLiteral: (width, bits)
  mir.IntLiteral.bits: attribute
  mir.IntLiteral.width: attribute
  mir.IntrinsicID: (name)
  mir.IntrinsicID.name: attribute
  mir.Location: (file, line=1, column=1, text='')
  mir.Location.at: (fragment)
  mir.Location.column: attribute
  mir.Location.describe: (severity, cause)
  mir.Location.file: attribute
  mir.Location.line: attribute
  mir.Location.text: attribute
  mir.MathFunction: class
  mir.MathFunction.name: attribute
  mir.MathFunction.operands: attribute
  mir.MathFunction.operation: attribute
  mir.MathFunction.prototype: attribute
  mir.MathFunction.results: attribute
  mir.MathFunction.type: attribute
  mir.MathLibrary: class
  mir.MathLibrary.__iter__: ()
  mir.MathLibrary.add: (name, operation, type, *, returns=True)
  mir.MathLibrary.find: (operation, type)
  mir.MathLibrary.includes: (name)
  mir.MathLibrary.may_call: (caller, callee)
  mir.MathLibrary.name: attribute
  mir.MathLibrary.named: (name)
  mir.MathLibrary.prefix: attribute
  mir.MathLibrary.remove: (name)
  mir.MemoryOperand: (text, is_load=False, is_store=False, type=None, alignment=1, address_space=0, flags=(), range=None)
  mir.MemoryOperand.flags: attribute
  mir.MemoryOperand.range: attribute
  mir.MemoryOperand.size: attribute
  mir.MemoryOperand.text: attribute
  mir.MemoryOperand.type: attribute
  mir.MirError: (cause, location=None)
  mir.MirError.cause: attribute
  mir.MirError.location: attribute
  mir.Module: (file, target, prologue, ir, functions)
  mir.Module.__contains__: (name)
  mir.Module.__getitem__: (name)
  mir.Module.__iter__: ()
  mir.Module.__len__: ()
  mir.Module.file: attribute
  mir.Module.functions: attribute
  mir.Module.target: attribute
  mir.Module.text: (*, comments=True, afresh=False)
  mir.Opaque: (text)
  mir.Opaque.text: attribute
  mir.Operand: value
  mir.Predicate: (name, is_float)
  mir.Predicate.name: attribute
  mir.Register: (name, flags=(), subregister='', annotation='')
  mir.Register.flags: attribute
  mir.Register.name: attribute
  mir.ShuffleMask: (lanes)
  mir.ShuffleMask.lanes: attribute
  mir.StackRef: (index, is_fixed=False, name='')
  mir.StackRef.name: attribute
  mir.Target: (triple='', cpu='', features=())
  mir.Target.arch: attribute
  mir.Target.booleans: attribute
  mir.Target.cpu: attribute
  mir.Target.features: attribute
  mir.Target.for_function: (attributes)
  mir.Target.has_feature: (name)
  mir.Target.pointer_width: (address_space)
  mir.Target.triple: attribute
  mir.define_architecture: (name, booleans=None, pointer_widths=None)
  mir.define_opcode: (operation, signature)
  mir.load: (path, triple=None, cpu=None, *, features=None)
  mir.math_library: (target)
  mir.parse: (text, triple=None, cpu=None, *, features=None, file='<text>')
  mir.verify: (function)
  mir.interpreter.Choice: class
  mir.interpreter.Choice.__contains__: (value)
  mir.interpreter.Choice.candidates: (hints=())
  mir.interpreter.Choice.options: attribute
  mir.interpreter.Choice.site: attribute
  mir.interpreter.Choice.width: attribute
  mir.interpreter.Chooser: class
  mir.interpreter.Chooser.choose: (choice)
  mir.interpreter.Ending: class
  mir.interpreter.Ending.RETURNED: member
  mir.interpreter.Ending.STEP_LIMIT: member
  mir.interpreter.Ending.UNDEFINED: member
  mir.interpreter.Execution: (machine, decisions, ending=..., reason='', instruction=None)
  mir.interpreter.Execution.choices: attribute
  mir.interpreter.Execution.ending: attribute
  mir.interpreter.Execution.inputs: attribute
  mir.interpreter.Execution.instruction: attribute
  mir.interpreter.Execution.lane_width: (name)
  mir.interpreter.Execution.reason: attribute
  mir.interpreter.Execution.results: attribute
  mir.interpreter.Execution.spell: (name, value)
  mir.interpreter.Execution.values: attribute
  mir.interpreter.Operation: (name, types, operand_types, env=..., immediates=(), flags=(), *, formats=None, operand_formats=None, vscale=1)
  mir.interpreter.Operation.any_extension: (bits, width, wider)
  mir.interpreter.Operation.any_of: (width, admit, *likely)
  mir.interpreter.Operation.arbitrary: (width)
  mir.interpreter.Operation.bit_count: (index, least=0)
  mir.interpreter.Operation.block: attribute
  mir.interpreter.Operation.boolean: (truth, *, is_float=False, result=0)
  mir.interpreter.Operation.choose: (choice)
  mir.interpreter.Operation.chooser: attribute
  mir.interpreter.Operation.env: attribute
  mir.interpreter.Operation.evaluate: (*operands, chooser=...)
  mir.interpreter.Operation.flags: attribute
  mir.interpreter.Operation.format: attribute
  mir.interpreter.Operation.function: attribute
  mir.interpreter.Operation.immediate: (index)
  mir.interpreter.Operation.immediates: attribute
  mir.interpreter.Operation.instruction: attribute
  mir.interpreter.Operation.name: attribute
  mir.interpreter.Operation.of: (function, instruction, env=None, vscale=1)
  mir.interpreter.Operation.on_lanes: (name, *, operands=2, immediate=None, converts=False)
  mir.interpreter.Operation.outcomes: (*operands, hints=())
  mir.interpreter.Operation.pick: (*options)
  mir.interpreter.Operation.semantics: attribute
  mir.interpreter.Operation.site: attribute
  mir.interpreter.Operation.type: attribute
  mir.interpreter.Operation.types: attribute
  mir.interpreter.Operation.undefined: (type)
  mir.interpreter.Operation.undefined_lane: (width)
  mir.interpreter.Operation.unsupported: (cause)
  mir.interpreter.Operation.vscale: attribute
  mir.interpreter.Operation.width: attribute
  mir.interpreter.Program: (function, *, nan_model='hardware', minnum='libm', module=None, vscale=1)
  mir.interpreter.Program.allows: (other, *, inputs=..., limit=1000)
  mir.interpreter.Program.call: (machine, callee)
  mir.interpreter.Program.code: (block)
  mir.interpreter.Program.env: attribute
  mir.interpreter.Program.function: attribute
  mir.interpreter.Program.module: attribute
  mir.interpreter.Program.run: (inputs=..., *, chooser=..., observer=None, supply=None, step_limit=1000000)
  mir.interpreter.Program.run_lockstep: (lanes, *, chooser=..., observer=None, supply=None, step_limit=1000000)
  mir.interpreter.Program.stop_at: (instruction)
  mir.interpreter.Program.vscale: attribute
  mir.interpreter.RandomChooser: (seed=0)
  mir.interpreter.RandomChooser.choose: (choice)
  mir.interpreter.Replay: (choices, rest=...)
  mir.interpreter.Replay.choose: (choice)
  mir.interpreter.Replay.deviations: (start, alternatives)
  mir.interpreter.UndefinedBehaviour: class
  mir.interpreter.Value: value
  mir.interpreter.can_run: (operation)
  mir.interpreter.explore: (action, *, hints=(), limit=None)
  mir.interpreter.float_semantics: (*operations, signature='', nans=..., denormals=..., approximable=False)
  mir.interpreter.run: (function, inputs=..., *, nan_model='hardware', minnum='libm', chooser=..., observer=None, supply=None, step_limit=1000000)
  mir.interpreter.semantics: (*operations, lanewise=True)
  analysis.RULES: value
  analysis.Context: (operation, types, operand_types=(), env=..., immediates=(), flags=..., formats=..., operand_formats=..., aliases=(), detail=None)
  analysis.Context.boolean: (value, *, is_float=False, result=0)
  analysis.Context.detail: attribute
  analysis.Context.env: attribute
  analysis.Context.flags: attribute
  analysis.Context.format: attribute
  analysis.Context.immediates: attribute
  analysis.Context.operation: attribute
  analysis.Context.result: (bits=None, *, sign_bits=1, classes=...)
  analysis.Context.same: (first, second)
  analysis.Context.type: attribute
  analysis.Context.types: attribute
  analysis.Context.width: attribute
  analysis.Derivation: class
  analysis.Derivation.instruction: attribute
  analysis.Derivation.operands: attribute
  analysis.Derivation.operation: attribute
  analysis.Derivation.premise: attribute
  analysis.Derivation.rule: attribute
  analysis.Equivalent: class
  analysis.Equivalent.flags: attribute
  analysis.Equivalent.immediates: attribute
  analysis.Equivalent.operands: attribute
  analysis.Equivalent.operation: attribute
  analysis.Fact: (bits, sign_bits, classes, format, may_be_poison, may_be_undef, exponents=...)
  analysis.Fact.__contains__: (value)
  analysis.Fact.as_format: (format)
  analysis.Fact.between: (width, least, greatest)
  analysis.Fact.bits: attribute
  analysis.Fact.bottom: (width, format=None)
  analysis.Fact.classes: attribute
  analysis.Fact.constant: (width, value, format=None)
  analysis.Fact.exponents: attribute
  analysis.Fact.format: attribute
  analysis.Fact.is_bottom: attribute
  analysis.Fact.join: (other)
  analysis.Fact.may_be: (classes)
  analysis.Fact.may_be_poison: attribute
  analysis.Fact.may_be_undef: attribute
  analysis.Fact.meet: (other)
  analysis.Fact.never_nan: attribute
  analysis.Fact.never_snan: attribute
  analysis.Fact.of: (bits, format=None, *, sign_bits=1, classes=..., exponents=..., may_be_poison=False, may_be_undef=False)
  analysis.Fact.of_classes: (format, classes)
  analysis.Fact.sign_bits: attribute
  analysis.Fact.smax: attribute
  analysis.Fact.smin: attribute
  analysis.Fact.tainted: (*, poison=False, undef=False)
  analysis.Fact.top: (width, format=None)
  analysis.Fact.value: attribute
  analysis.Fact.width: attribute
  analysis.Fact.with_any_exponent: ()
  analysis.Fact.with_taints: (poison, undef)
  analysis.Fact.without: (classes)
  analysis.Facts: class
  analysis.Facts.all: ()
  analysis.Facts.context: (instruction)
  analysis.Facts.derivation: (register)
  analysis.Facts.env: attribute
  analysis.Facts.fact: (register)
  analysis.Facts.fp_classes: (register)
  analysis.Facts.function: attribute
  analysis.Facts.is_canonicalized: (register)
  analysis.Facts.is_known_never_nan: (register)
  analysis.Facts.is_known_never_snan: (register)
  analysis.Facts.known_bits: (register)
  analysis.Facts.lanes: (register)
  analysis.Facts.num_sign_bits: (register)
  analysis.Facts.transfer: (instruction, assumed=None)
  analysis.KnownBits: (width, zero=0, one=0)
  analysis.KnownBits.__and__: (other)
  analysis.KnownBits.__contains__: (value)
  analysis.KnownBits.__invert__: ()
  analysis.KnownBits.__or__: (other)
  analysis.KnownBits.anyext: (width)
  analysis.KnownBits.ashr: (amount)
  analysis.KnownBits.between: (width, least, greatest)
  analysis.KnownBits.bottom: (width)
  analysis.KnownBits.constant: (width, value)
  analysis.KnownBits.extract: (offset, width)
  analysis.KnownBits.flip: (bits)
  analysis.KnownBits.insert: (offset, field)
  analysis.KnownBits.is_bottom: attribute
  analysis.KnownBits.join: (other)
  analysis.KnownBits.known: attribute
  analysis.KnownBits.lshr: (amount)
  analysis.KnownBits.mask: attribute
  analysis.KnownBits.meet: (other)
  analysis.KnownBits.one: attribute
  analysis.KnownBits.parse: (text)
  analysis.KnownBits.resize: (width)
  analysis.KnownBits.sext: (width)
  analysis.KnownBits.shl: (amount)
  analysis.KnownBits.sign_bits: attribute
  analysis.KnownBits.smax: attribute
  analysis.KnownBits.smin: attribute
  analysis.KnownBits.trunc: (width)
  analysis.KnownBits.unknown: attribute
  analysis.KnownBits.value: attribute
  analysis.KnownBits.width: attribute
  analysis.KnownBits.zero: attribute
  analysis.KnownBits.zext: (width)
  analysis.Lanes: (common, count)
  analysis.Lanes.__getitem__: (lane)
  analysis.Lanes.__iter__: ()
  analysis.Lanes.__len__: ()
  analysis.Lanes.as_format: (format)
  analysis.Lanes.common: attribute
  analysis.Lanes.count: attribute
  analysis.Lanes.join: (other)
  analysis.Lanes.map: (function)
  analysis.Lanes.of: (facts)
  analysis.Lanes.reversed: ()
  analysis.Lanes.splat: (fact, count=1)
  analysis.Lanes.tainted: (*, poison=False, undef=False)
  analysis.Rule: class
  analysis.Rule.inspect: attribute
  analysis.Rule.lanewise: attribute
  analysis.Rule.name: attribute
  analysis.Rule.poison: attribute
  analysis.Rule.strict: attribute
  analysis.Rule.transfer: attribute
  analysis.analyze: (function, nan_model='hardware', minnum='libm')
  analysis.inverse: (*operations)
  analysis.override: (operation, transfer, **options)
  analysis.recognizer: (*operations)
  analysis.rule: (*operations, lanewise=True, strict=True, poison=False, inspect=None)
  analysis.transfer: (context, *operands)
  legalizer.Action: class
  legalizer.Action.CUSTOM: member
  legalizer.Action.LEGAL: member
  legalizer.Action.LIBCALL: member
  legalizer.Action.LOWER: member
  legalizer.Action.SPLIT: member
  legalizer.Action.UNSUPPORTED: member
  legalizer.Action.WIDEN: member
  legalizer.Report: (function, steps=..., savings=..., quiet_operands=0, inserted=..., removed=..., skipped='')
  legalizer.Report.changes: attribute
  legalizer.Report.function: attribute
  legalizer.Report.inserted: attribute
  legalizer.Report.quiet_operands: attribute
  legalizer.Report.removed: attribute
  legalizer.Report.savings: attribute
  legalizer.Report.skipped: attribute
  legalizer.Report.steps: attribute
  legalizer.RuleSet: (rules=())
  legalizer.RuleSet.__add__: (other)
  legalizer.RuleSet.custom: (lowering, when=None)
  legalizer.RuleSet.legal: (when=None)
  legalizer.RuleSet.legal_for: (*types)
  legalizer.RuleSet.libcall: (lowering, when=None)
  legalizer.RuleSet.lower: (lowering, when=None)
  legalizer.RuleSet.rules: attribute
  legalizer.RuleSet.scalarize: (when=None)
  legalizer.RuleSet.split: (lanes, when=None)
  legalizer.RuleSet.unsupported: (reason, when=None)
  legalizer.RuleSet.widen: (to, when=None)
  legalizer.Saving: (line, what, because)
  legalizer.Saving.because: attribute
  legalizer.Saving.line: attribute
  legalizer.Saving.what: attribute
  legalizer.Site: (instruction)
  legalizer.Site.become: (operation)
  legalizer.Site.build: (operation, type, *operands, flags=())
  legalizer.Site.builder: attribute
  legalizer.Site.env: attribute
  legalizer.Site.error: (cause)
  legalizer.Site.fact: (register)
  legalizer.Site.facts: attribute
  legalizer.Site.flags: attribute
  legalizer.Site.function: attribute
  legalizer.Site.instruction: attribute
  legalizer.Site.math: attribute
  legalizer.Site.operation: attribute
  legalizer.Site.require_quiet: (result=None)
  legalizer.Site.saved: (what, because)
  legalizer.Site.target: attribute
  legalizer.Site.type: attribute
  legalizer.Site.type_of: (register)
  legalizer.Site.uses: attribute
  legalizer.Step: (line, instruction, action, rule)
  legalizer.Step.action: attribute
  legalizer.Step.instruction: attribute
  legalizer.Step.line: attribute
  legalizer.Step.rule: attribute
  legalizer.Table: (name, rules=..., *, backend=...)
  legalizer.Table.__getitem__: (operation)
  legalizer.Table.name: attribute
  legalizer.Table.override: (rules)
  legalizer.Table.replace: (rules)
  legalizer.Table.rules: attribute
  legalizer.all_of: (*predicates)
  legalizer.call_library: (site)
  legalizer.compare_and_select: (site)
  legalizer.has_flag: (flag)
  legalizer.is_vector: (site)
  legalizer.kept_for_llc: (function, facts)
  legalizer.legalize: (function, table=None, *, nan_model='hardware', minnum='libm', math='native', order=list)
  legalizer.register_target: (arch)
  legalizer.table_for: (target)
  legalizer.type_is: (*types)
  legalizer.width_is: (*widths)
  gisel.__version__: value
  gisel.prove_rules: (*operations, timeout=60, class_sets=2048, jobs=1)
  gisel.verify_function: (before, after, *, nan_model='hardware', minnum='libm', runs=500, timeout=10, modules=...)
  gisel.testing.Counterexample: class
  gisel.testing.Counterexample.cause: attribute
  gisel.testing.Counterexample.choices: attribute
  gisel.testing.Counterexample.command: (file)
  gisel.testing.Counterexample.env: attribute
  gisel.testing.Counterexample.flags: ()
  gisel.testing.Counterexample.function: attribute
  gisel.testing.Counterexample.inputs: attribute
  gisel.testing.Counterexample.name: attribute
  gisel.testing.Counterexample.value: attribute
  gisel.testing.Outcome: (runs, conclusive, counterexample=None)
  gisel.testing.Outcome.conclusive: attribute
  gisel.testing.Outcome.counterexample: attribute
  gisel.testing.Outcome.runs: attribute
  gisel.testing.Refuted: (counterexample, fixture, context='')
  gisel.testing.Refuted.counterexample: attribute
  gisel.testing.Refuted.fixture: attribute
  gisel.testing.assert_refines: (before, after, *, nan_model='hardware', minnum='libm', runs=30, inputs=(), seed=0)
  gisel.testing.assert_sound: (function, *, nan_model='hardware', minnum='libm', runs=30, inputs=(), seed=0)
  gisel.testing.check_refines: (before, after, *, nan_model='hardware', minnum='libm', runs=100, inputs=(), seed=0, modules=...)
  gisel.testing.check_sound: (subject, *, nan_model='hardware', minnum='libm', runs=100, inputs=(), seed=0)
  gisel.testing.facts: (type)
  gisel.testing.floats: (format)
  gisel.testing.functions: (operations=None, targets=None, *, size=6, vectors=True, control_flow=True)
  gisel.testing.seeded_function: (seed, operations=None, targets=None, *, size=6, vectors=True, control_flow=True)
flags:
  gisel -h: {counts: [0]}
  gisel --help: {counts: [0]}
  gisel --version: {counts: [0]}
  gisel analyze -h: {counts: [0]}
  gisel analyze --help: {counts: [0]}
  gisel analyze --format: {counts: [1], choices: [text, json, llvm, llvm-fpclass], default: text}
  gisel analyze -j: {counts: [1], default: 1}
  gisel analyze --jobs: {counts: [1], default: 1}
  gisel analyze -mtriple: {counts: [1]}
  gisel analyze --mtriple: {counts: [1]}
  gisel analyze -mcpu: {counts: [1]}
  gisel analyze --mcpu: {counts: [1]}
  gisel analyze -mattr: {counts: [1]}
  gisel analyze --mattr: {counts: [1]}
  gisel analyze --function: {counts: [1]}
  gisel analyze --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel analyze --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel analyze argument 1: {counts: [1, many]}
  gisel legalize -h: {counts: [0]}
  gisel legalize --help: {counts: [0]}
  gisel legalize -o: {counts: [1]}
  gisel legalize --stats: {counts: [0]}
  gisel legalize --math: {counts: [1], choices: [native, library], default: native}
  gisel legalize -j: {counts: [1], default: 1}
  gisel legalize --jobs: {counts: [1], default: 1}
  gisel legalize -mtriple: {counts: [1]}
  gisel legalize --mtriple: {counts: [1]}
  gisel legalize -mcpu: {counts: [1]}
  gisel legalize --mcpu: {counts: [1]}
  gisel legalize -mattr: {counts: [1]}
  gisel legalize --mattr: {counts: [1]}
  gisel legalize --function: {counts: [1]}
  gisel legalize --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel legalize --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel legalize argument 1: {counts: [1]}
  gisel check -h: {counts: [0]}
  gisel check --help: {counts: [0]}
  gisel check --update: {counts: [0]}
  gisel check -mtriple: {counts: [1]}
  gisel check --mtriple: {counts: [1]}
  gisel check -mcpu: {counts: [1]}
  gisel check --mcpu: {counts: [1]}
  gisel check -mattr: {counts: [1]}
  gisel check --mattr: {counts: [1]}
  gisel check --function: {counts: [1]}
  gisel check --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel check --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel check argument 1: {counts: [1, many]}
  gisel run -h: {counts: [0]}
  gisel run --help: {counts: [0]}
  gisel run --set: {counts: [1]}
  gisel run --inputs: {counts: [1]}
  gisel run --format: {counts: [1], choices: [text, json], default: text}
  gisel run --trace: {counts: [0]}
  gisel run --lockstep: {counts: [0]}
  gisel run --step-limit: {counts: [1], default: 1000000}
  gisel run --vscale: {counts: [1], choices: [1, 1024], default: 1}
  gisel run --seed: {counts: [1]}
  gisel run --choices: {counts: [1]}
  gisel run --explore: {counts: [0]}
  gisel run -mtriple: {counts: [1]}
  gisel run --mtriple: {counts: [1]}
  gisel run -mcpu: {counts: [1]}
  gisel run --mcpu: {counts: [1]}
  gisel run -mattr: {counts: [1]}
  gisel run --mattr: {counts: [1]}
  gisel run --function: {counts: [1]}
  gisel run --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel run --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel run argument 1: {counts: [1]}
  gisel verify -h: {counts: [0]}
  gisel verify --help: {counts: [0]}
  gisel verify --timeout: {counts: [1], default: 10}
  gisel verify --runs: {counts: [1], default: 500}
  gisel verify -mtriple: {counts: [1]}
  gisel verify --mtriple: {counts: [1]}
  gisel verify -mcpu: {counts: [1]}
  gisel verify --mcpu: {counts: [1]}
  gisel verify -mattr: {counts: [1]}
  gisel verify --mattr: {counts: [1]}
  gisel verify --function: {counts: [1]}
  gisel verify --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel verify --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel verify argument 1: {counts: [1]}
  gisel verify argument 2: {counts: [1]}
  gisel prove -h: {counts: [0]}
  gisel prove --help: {counts: [0]}
  gisel prove --format: {counts: [1], choices: [text, json, markdown], default: text}
  gisel prove --misses: {counts: [0]}
  gisel prove --timeout: {counts: [1], default: 60}
  gisel prove --class-sets: {counts: [1], default: 2048}
  gisel prove -j: {counts: [1], default: 1}
  gisel prove --jobs: {counts: [1], default: 1}
  gisel prove -mtriple: {counts: [1]}
  gisel prove --mtriple: {counts: [1]}
  gisel prove -mcpu: {counts: [1]}
  gisel prove --mcpu: {counts: [1]}
  gisel prove -mattr: {counts: [1]}
  gisel prove --mattr: {counts: [1]}
  gisel prove --function: {counts: [1]}
  gisel prove --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel prove --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel prove argument 1: {counts: [0, 1, many]}
  gisel explain -h: {counts: [0]}
  gisel explain --help: {counts: [0]}
  gisel explain --depth: {counts: [1], default: 3}
  gisel explain -mtriple: {counts: [1]}
  gisel explain --mtriple: {counts: [1]}
  gisel explain -mcpu: {counts: [1]}
  gisel explain --mcpu: {counts: [1]}
  gisel explain -mattr: {counts: [1]}
  gisel explain --mattr: {counts: [1]}
  gisel explain --function: {counts: [1]}
  gisel explain --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel explain --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel explain argument 1: {counts: [1]}
  gisel explain argument 2: {counts: [1]}
  gisel audit -h: {counts: [0]}
  gisel audit --help: {counts: [0]}
  gisel audit --format: {counts: [1], choices: [text, json], default: text}
  gisel audit -j: {counts: [1], default: 1}
  gisel audit --jobs: {counts: [1], default: 1}
  gisel audit -mtriple: {counts: [1]}
  gisel audit --mtriple: {counts: [1]}
  gisel audit -mcpu: {counts: [1]}
  gisel audit --mcpu: {counts: [1]}
  gisel audit -mattr: {counts: [1]}
  gisel audit --mattr: {counts: [1]}
  gisel audit --function: {counts: [1]}
  gisel audit --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel audit --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel audit argument 1: {counts: [1, many]}
  gisel graph -h: {counts: [0]}
  gisel graph --help: {counts: [0]}
  gisel graph -o: {counts: [1]}
  gisel graph --output: {counts: [1]}
  gisel graph --format: {counts: [1], choices: [dot, svg]}
  gisel graph --feeding: {counts: [1]}
  gisel graph -mtriple: {counts: [1]}
  gisel graph --mtriple: {counts: [1]}
  gisel graph -mcpu: {counts: [1]}
  gisel graph --mcpu: {counts: [1]}
  gisel graph -mattr: {counts: [1]}
  gisel graph --mattr: {counts: [1]}
  gisel graph --function: {counts: [1]}
  gisel graph --nan-model: {counts: [1], choices: [hardware, langref], default: hardware}
  gisel graph --minnum: {counts: [1], choices: [libm, either], default: libm}
  gisel graph argument 1: {counts: [1, many]}
json:
  analyze.file: [str]
  analyze.function: [str]
  analyze.values: [list]
  analyze.values[].reg: [str]
  analyze.values[].type: [str]
  analyze.values[].opcode: [str]
  analyze.values[].bits: [str]
  analyze.values[].sign_bits: [int]
  analyze.values[].classes: [NoneType, list]
  analyze.values[].never_nan: [NoneType, bool]
  analyze.values[].never_snan: [NoneType, bool]
  audit.file: [str]
  audit.function: [str]
  audit.canonicalizes: [list]
  audit.canonicalizes[].reg: [str]
  audit.canonicalizes[].verdict: [str]
  audit.canonicalizes[].witness: [dict]
  audit.canonicalizes[].repeats: [str]
  audit.canonicalizes[].reason: [str]
  audit.canonicalizes[].kept_for_llc: [str]
  audit.unquieted: [list]
  audit.unquieted[].reg: [str]
  audit.unquieted[].operand: [str]
  audit.unquieted[].witness: [dict]
  audit.canonicalizes[].flushes: [dict]
  audit.unproven: [list]
  audit.unproven[].reg: [str]
  audit.unproven[].operand: [str]
  audit.canonicalizes[].transient: [bool]
  audit.unquieted[].transient: [bool]
  run.values: [dict]
  run.memory: [dict]
  run.choices: [list]
  run.ending: [str]
  run.reason: [str]
  prove.operation: [str]
  prove.status: [str]
  prove.scope: [str]
  prove.optimal: [bool]
  prove.misses: [list]
  prove.counterexample: [NoneType]
