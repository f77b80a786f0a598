"""Integer functions through the RISC-V table, llc and qemu."""
