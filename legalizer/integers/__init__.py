"""The actions on integers: widening, narrowing, and expanding into simpler operations.

Each leaves artifacts at its edges: extensions, truncations, merges and unmerges. Those of
neighbours cancel in the pass `fold_artifacts`.

A fact holds of a value unless it is poison. So an operand's fact is used only where poison in that
operand would spoil the result anyway.
"""
