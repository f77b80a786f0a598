"""A function as a graph of lanes, with a list of what it shows. No solver is involved yet."""

from gisel.smt.dataflow.lifter import Lifted, lift
from gisel.smt.dataflow.nodes import Event, Graph, Inputs, Node

__all__ = ["Event", "Graph", "Inputs", "Lifted", "Node", "lift"]
