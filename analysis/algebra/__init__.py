"""Integer operations on known bits and on facts. Nothing here knows of opcodes or the IR."""
