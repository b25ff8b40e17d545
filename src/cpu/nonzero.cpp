// The coordinates of a mask's true elements. One pass counts them by block, which tells each block
// where to write in the second.
#include "array/families/nonzero.h"

#include <cstring>
#include <numeric>

#include "array/compute.h"
#include "cpu/scratch.h"

namespace tn::cpu {
namespace {

constexpr int64_t kBlock = kTaskElements;
constexpr int64_t kWord = 8;
constexpr int64_t kRun = 1024;

int64_t count_true(const uint8_t* flags, int64_t length) {
  static_assert(kBlock <= UINT16_MAX);
  uint16_t count = 0;
  for (int64_t i = 0; i < length; ++i) count += flags[i] != 0 ? 1 : 0;
  return count;
}

// Every place is written, and kept only if it is true, as a branch on a mask is seldom predicted.
int64_t list_true(int64_t* places, const uint8_t* flags, int64_t begin, int64_t end) {
  int64_t count = 0;
  const auto take = [&](int64_t place) {
    places[count] = place;
    count += flags[place] != 0 ? 1 : 0;
  };
  for (; begin + kWord <= end; begin += kWord) {
    uint64_t word = 0;
    std::memcpy(&word, flags + begin, kWord);
    if (word == 0) continue;
    for (int64_t i = 0; i < kWord; ++i) take(begin + i);
  }
  for (; begin < end; ++begin) take(begin);
  return count;
}

// Turns ascending row-major places into coordinates, dividing only when the row changes.
class CoordinateWriter {
 public:
  CoordinateWriter(int64_t* out, const Dims& shape) : out_(out), shape_(shape), row_(shape) {}

  void write(const int64_t* places, int64_t count) {
    const int rank = shape_.size();
    if (rank == 1) {
      out_ = std::copy_n(places, count, out_);
      return;
    }
    const int64_t width = shape_.back();
    for (int64_t first = 0, last = 0; first < count; first = last) {
      const int64_t start = enter_row(places[first] / width) * width;
      int64_t* const out = out_;
      for (; last < count && places[last] < start + width; ++last) {
        out[(last - first + 1) * rank - 1] = places[last] - start;
      }
      for (int axis = 0; axis < rank - 1; ++axis) {
        const int64_t coordinate = row_[axis];
        for (int64_t i = 0; i < last - first; ++i) out[i * rank + axis] = coordinate;
      }
      out_ += (last - first) * rank;
    }
  }

 private:
  int64_t enter_row(int64_t row) {
    int64_t rest = row;
    for (int axis = shape_.size() - 2; axis > 0; rest /= shape_[axis--])
      row_[axis] = rest % shape_[axis];
    row_[0] = rest;
    return row;
  }

  int64_t* out_;
  const Dims& shape_;
  Dims row_;
};

Tensor run_nonzero(CpuBackend& device, const family::Nonzero& call) {
  const Tensor mask = row_major(call.mask);
  const uint8_t* const flags = mask.data<uint8_t>();
  const int64_t blocks = divide_up(mask.size(), kBlock);
  const Scratch<int64_t> scratch({blocks + 1});
  int64_t* const starts = scratch.data();
  starts[0] = 0;
  parallel_ranges(mask.size(), kBlock, [&](int64_t begin, int64_t end) {
    starts[begin / kBlock + 1] = count_true(flags + begin, end - begin);
  });
  std::partial_sum(starts, starts + blocks + 1, starts);

  Tensor coordinates = empty({starts[blocks], mask.rank()}, DType::kInt64, device);
  if (coordinates.size() == 0) return coordinates;
  parallel_ranges(mask.size(), kBlock, [&](int64_t begin, int64_t end) {
    CoordinateWriter writer(coordinates.data<int64_t>() + starts[begin / kBlock] * mask.rank(),
                            mask.shape);
    std::array<int64_t, kRun> places;
    for (; begin < end; begin += kRun) {
      writer.write(places.data(),
                   list_true(places.data(), flags, begin, std::min(end, begin + kRun)));
    }
  });
  return coordinates;
}

const Registration<run_nonzero> kNonzeroKernel;

}  // namespace
}  // namespace tn::cpu
