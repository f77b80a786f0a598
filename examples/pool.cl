// Each work-item writes the largest of its row's first n numbers, but no more than a limit.
kernel void pool(global float *out, global const float *in, float limit, int n) {
  uint row = __builtin_amdgcn_workitem_id_x();
  float best = 0.0f;
#pragma nounroll
  for (int k = 0; k < n; k++)
    best = __builtin_fmaxf(best, in[row * n + k]);
  out[row] = __builtin_fminf(best, limit);
}
