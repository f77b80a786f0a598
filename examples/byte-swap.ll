; On RV64 without Zbb, llc-22's legalizer gets the byte swap wrong. See docs/checking-llc.md.
target triple = "riscv64"

define i64 @checksum(ptr %header, i64 %seed) {
  %raw = load i64, ptr %header
  %length = call i64 @llvm.bswap.i64(i64 %raw)
  %high = lshr i64 %length, 29
  %mixed = xor i64 %length, %high
  %sum = add i64 %mixed, %seed
  ret i64 %sum
}
