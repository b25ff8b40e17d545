// Non-maximum suppression. Each image is handled by one thread.
#include "array/families/suppress.h"
#include "cpu/cpu_backend.h"
#include "cpu/thread_pool.h"
#include "math/boxes.h"

namespace tn::cpu {
namespace {

void run_suppress(CpuBackend& /*device*/, const family::Suppress& call) {
  const Tensor& groups = call.groups;
  const int64_t count = groups.shape[1];
  with_floating_type(call.boxes->dtype, [&]<class T>(T /*type*/) {
    parallel_for(groups.shape[0], [&](int64_t image) {
      int64_t* const group = groups.data<int64_t>() + image * count;
      const T* const box = call.boxes->data<T>() + image * count * 4;
      for (int64_t i = 0; i < count; ++i) {
        if (group[i] < 0) continue;
        for (int64_t j = i + 1; j < count; ++j) {
          if (group[j] != group[i]) continue;
          if (math::boxes_overlap(box + 4 * i, box + 4 * j, static_cast<T>(call.threshold)))
            group[j] = -1;
        }
      }
    });
  });
}

const Registration<run_suppress> kSuppressKernel;

}  // namespace
}  // namespace tn::cpu
