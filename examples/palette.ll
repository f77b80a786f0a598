; Looks up four channels in a table of 256 entries, and finds the cell of a grid that holds a point.

define <4 x i32> @palette_indices(<4 x float> %colour) {
  %not_below = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %colour, <4 x float> zeroinitializer)
  %scaled = fmul <4 x float> %not_below, splat (float 255.0)
  %not_above = call <4 x float> @llvm.minnum.v4f32(<4 x float> %scaled, <4 x float> splat (float 255.0))
  %whole = call <4 x float> @llvm.floor.v4f32(<4 x float> %not_above)
  %indices = fptosi <4 x float> %whole to <4 x i32>
  ret <4 x i32> %indices
}

define i32 @grid_cell(float %x) {
  %cells = fmul float %x, 0.125
  %whole = call float @llvm.floor.f32(float %cells)
  %cell = fptosi float %whole to i32
  ret i32 %cell
}
