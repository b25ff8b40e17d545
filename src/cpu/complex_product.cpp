// Products and conjugates of complex64 numbers.
#include "array/families/complex_product.h"

#include "array/loop.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

// Steps are in floats. The caller passes constants for contiguous rows, which then become vectors.
inline void multiply_row(float* __restrict out, const float* a, int64_t a_step, const float* b,
                         int64_t b_step, int64_t count) {
  if (b == nullptr) {
    for (int64_t i = 0; i < count; ++i) {
      out[2 * i] = a[i * a_step];
      out[2 * i + 1] = -a[i * a_step + 1];
    }
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    out[2 * i] = a[i * a_step] * b[i * b_step] - a[i * a_step + 1] * b[i * b_step + 1];
    out[2 * i + 1] = a[i * a_step] * b[i * b_step + 1] + a[i * a_step + 1] * b[i * b_step];
  }
}

void run_complex_product(CpuBackend& /*device*/, const family::ComplexProduct& call) {
  const Tensor* const factor = call.b.defined() ? &*call.b : nullptr;
  const Loop loop{&*call.out, &*call.a, factor};
  const int64_t a_step = 2 * loop.stride(1, 0);
  const int64_t b_step = factor == nullptr ? 2 : 2 * loop.stride(2, 0);
  parallel_ranges(loop.count(), kTaskElements, [&](int64_t begin, int64_t end) {
    loop.for_each_row(begin, end, [&](const Loop::Offsets& offsets, int64_t length) {
      float* const out = call.out->data<float>() + 2 * offsets[0];
      const float* const a = call.a->data<float>() + 2 * offsets[1];
      const float* const b = factor == nullptr ? nullptr : factor->data<float>() + 2 * offsets[2];
      if (a_step == 2 && b_step == 2) return multiply_row(out, a, 2, b, 2, length);
      multiply_row(out, a, a_step, b, b_step, length);
    });
  });
}

const Registration<run_complex_product> kComplexProductKernel;

}  // namespace
}  // namespace tn::cpu
