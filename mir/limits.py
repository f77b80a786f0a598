"""The largest input that we read. Each limit is well above anything that LLVM writes."""

TYPE_WIDTH = 1 << 17  # bits in a scalar or a lane; an LLT in LLVM 22 stops at 65,535
LANES = 1 << 17  # likewise
VECTOR_SIZE = 1 << 24  # bits in all lanes together
LINE_LENGTH = 1 << 24  # characters
YAML_DEPTH = 64
