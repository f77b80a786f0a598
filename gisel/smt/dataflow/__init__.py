"""A function as a graph of lanes, with a list of what it shows. No solver is involved yet."""

from gisel.smt.dataflow.graph import Graph
from gisel.smt.dataflow.inputs import Inputs
from gisel.smt.dataflow.lifter import Lifted, lift
from gisel.smt.dataflow.nodes import Event, Node

__all__ = ["Event", "Graph", "Inputs", "Lifted", "Node", "lift"]
