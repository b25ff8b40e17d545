// The sum over alignments. Each sequence is handled by one thread.
#include "array/families/align.h"

#include <cmath>

#include "cpu/scratch.h"
#include "math/alignment.h"

namespace tn::cpu {
namespace {

void run_align(CpuBackend& /*device*/, const family::Align& call) {
  auto batch = call.described<math::Alignments>();
  const Scratch<double> room({batch.count, batch.room_for_one()});
  batch.room = room.data();
  parallel_for(batch.count, [&](int64_t sequence) {
    math::align(batch[sequence], [](int64_t count, const auto& body) {
      for (int64_t i = 0; i < count; ++i) body(i);
    });
  });
}

const Registration<run_align> kAlignKernel;

}  // namespace
}  // namespace tn::cpu
