"""What any pass needs in order to edit: replacing instructions, and removing dead code."""

from mir.rewriting.dead_code import remove_dead_code
from mir.rewriting.replacing import Replacements

__all__ = ["Replacements", "remove_dead_code"]
