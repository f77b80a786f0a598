"""The rules of the generic opcodes. Importing a module registers its rules."""
