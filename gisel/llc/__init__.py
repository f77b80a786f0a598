"""Running llc, and reading from LLVM's tests how it is to be run."""
