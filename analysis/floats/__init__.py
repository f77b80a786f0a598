"""The algebra of sets of floats, free of IR.

`Floats` is a set of encodings of one format, which is what comparing and selecting work on.
`Reals` is a set of exact values, which is what arithmetic works on before it rounds. Every
function here is monotone: given a larger set, it gives a set that is no smaller.
"""
