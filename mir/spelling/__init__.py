"""Tells a misspelt word from one that is merely unknown, as a later LLVM's may be.

A word is misspelt if LLVM 22 lacks it and it is a slip or two away from one that LLVM 22 has.
"""
