// Pointwise ops over any strides and dtypes.
//
// A kernel sees only contiguous elements of the compute type, in whole vectors. An operand that is
// like that is used where it lies. Any other goes through a buffer, a chunk at a time, and so do
// the last few elements: each element meets the same instructions, wherever it is.
#include <optional>

#include "array/compute.h"
#include "array/families/map.h"
#include "array/loop.h"
#include "cpu/convert.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

// Elements at a time through the buffers, which together stay well inside the L1 cache.
constexpr int64_t kChunk = 512;
// Rows shorter than this are gathered, as a kernel call for each would cost more.
constexpr int64_t kLongRow = 64;

// Operand 0 is the output.
template <class T>
class Mapper {
 public:
  Mapper(Formula formula, DType compute, std::span<const Tensor* const> tensors,
         std::span<const MapInput> inputs)
      : kernel_(map_kernel<T>(formula.op, formula.part)),
        compute_(compute),
        tensors_(tensors),
        inputs_(inputs),
        loop_(tensors) {}

  void run() const {
    parallel_ranges(loop_.count(), kTaskElements,
                    [this](int64_t begin, int64_t end) { run(begin, end); });
  }

 private:
  struct Buffers {
    alignas(64) T of[Loop::kMaxOperands][kChunk];
  };

  // Operands of the compute type whose rows are contiguous, or one value repeated.
  struct InPlace {
    std::array<T*, Loop::kMaxOperands> data{};  // null for a constant
    unsigned repeated = 0;
  };

  int operands() const { return static_cast<int>(tensors_.size()); }
  bool is_constant(int operand) const { return tensors_[operand] == nullptr; }
  std::byte* address(int operand, int64_t offset) const {
    return tensors_[operand]->data() + offset * size_of(tensors_[operand]->dtype);
  }

  void run(int64_t begin, int64_t end) const {
    Buffers buffers;
    for (int operand = 1; operand < operands(); ++operand) {
      if (!is_constant(operand)) continue;
      fill_row(buffers.of[operand], compute_, 1, inputs_[operand - 1].constant,
               std::min(kChunk, round_up(end - begin, kMapStep)));
    }
    if (loop_.rank() > 1 && loop_.size(0) < kLongRow) return run_short_rows(begin, end, buffers);
    const std::optional<InPlace> in_place = find_in_place();
    loop_.for_each_row(begin, end, [&](const Loop::Offsets& offsets, int64_t length) {
      int64_t done = in_place ? run_whole_vectors(*in_place, offsets, length, buffers) : 0;
      for (int64_t count = 0; done < length; done += count) {
        count = next_count(length - done);
        run_chunk(
            count, buffers, [&](int operand) { return loop_.stride(operand, 0) == 1; },
            [&](int operand) { return offsets[operand] + done * loop_.stride(operand, 0); },
            [&](int operand, auto&& move) {
              move(offsets[operand] + done * loop_.stride(operand, 0), 0, count);
            });
      }
    });
  }

  std::optional<InPlace> find_in_place() const {
    InPlace found;
    for (int operand = 0; operand < operands(); ++operand) {
      const int64_t stride = loop_.stride(operand, 0);
      const bool repeats = operand > 0 && stride == 0;
      if (repeats) found.repeated |= 1U << operand;
      if (is_constant(operand)) continue;
      if (tensors_[operand]->dtype != compute_ || (stride != 1 && !repeats)) return std::nullopt;
      found.data[operand] = tensors_[operand]->template data<T>();
    }
    return found;
  }

  // Says how many elements of the row it took.
  int64_t run_whole_vectors(const InPlace& in_place, const Loop::Offsets& offsets, int64_t length,
                            Buffers& buffers) const {
    std::array<T*, Loop::kMaxOperands> rows;
    for (int operand = 0; operand < operands(); ++operand) {
      T* const data = in_place.data[operand];
      const bool repeats = (in_place.repeated >> operand & 1) != 0;
      rows[operand] = repeats ? buffers.of[operand] : data + offsets[operand];
      if (repeats && data != nullptr)
        std::fill_n(rows[operand], kMapStep, T{data[offsets[operand]]});
    }
    const int64_t count = length / kMapStep * kMapStep;
    kernel_(rows[0], &rows[1], in_place.repeated >> 1, count);
    return count;
  }

  void run_short_rows(int64_t begin, int64_t end, Buffers& buffers) const {
    for (int64_t count = 0; begin < end; begin += count) {
      count = next_count(end - begin);
      run_chunk(
          count, buffers, [&](int operand) { return loop_.advances_by(operand, 1); },
          [&](int /*operand*/) { return begin; },
          [&](int operand, auto&& move) {
            int64_t place = 0;
            loop_.for_each_row(begin, begin + count,
                               [&](const Loop::Offsets& offsets, int64_t length) {
                                 move(offsets[operand], place, length);
                                 place += length;
                               });
          });
    }
  }

  // Whole vectors for as long as there are any.
  static int64_t next_count(int64_t left) {
    return left < kMapStep ? left : std::min(kChunk, left / kMapStep * kMapStep);
  }

  // `for_each_piece(operand, move)` calls `move(offset, place in the chunk, length)` for each piece
  // of a row in the chunk.
  template <class IsContiguous, class OffsetOf, class ForEachPiece>
  void run_chunk(int64_t count, Buffers& buffers, IsContiguous&& is_contiguous,
                 OffsetOf&& offset_of, ForEachPiece&& for_each_piece) const {
    const int64_t padded = round_up(count, kMapStep);
    std::array<T*, Loop::kMaxOperands> rows;
    for (int operand = 0; operand < operands(); ++operand) {
      T* const buffer = rows[operand] = buffers.of[operand];
      if (is_constant(operand)) continue;
      if (count == padded && tensors_[operand]->dtype == compute_ && is_contiguous(operand)) {
        rows[operand] = tensors_[operand]->template data<T>() + offset_of(operand);
      } else if (operand > 0) {
        const Converter load = converter(compute_, tensors_[operand]->dtype);
        std::fill(buffer + count, buffer + padded, T{1});
        for_each_piece(operand, [&](int64_t offset, int64_t place, int64_t length) {
          load(buffer + place, 1, address(operand, offset), loop_.stride(operand, 0), length);
        });
      }
    }
    kernel_(rows[0], &rows[1], 0, padded);
    if (rows[0] != buffers.of[0]) return;
    const Converter store = converter(tensors_[0]->dtype, compute_);
    for_each_piece(0, [&](int64_t offset, int64_t place, int64_t length) {
      store(address(0, offset), loop_.stride(0, 0), rows[0] + place, 1, length);
    });
  }

  MapKernel<T> kernel_;
  DType compute_;
  std::span<const Tensor* const> tensors_;
  std::span<const MapInput> inputs_;
  Loop loop_;
};

// Whether every operand is whole vectors of the compute type, in one order: the usual case in a
// network, which needs no plan.
bool is_plain(DType compute, const Tensor& out, std::span<const MapInput> inputs) {
  return out.dtype == compute && out.size() % kMapStep == 0 &&
         std::ranges::all_of(inputs,
                             [&](const MapInput& input) {
                               return input.tensor != nullptr && input.tensor->dtype == compute &&
                                      input.tensor->shape == out.shape &&
                                      same_layout(*input.tensor, out);
                             }) &&
         out.is_dense();
}

template <class T>
void map_plainly(Formula formula, const Tensor& out, std::span<const MapInput> inputs) {
  const MapKernel<T> kernel = map_kernel<T>(formula.op, formula.part);
  parallel_ranges(out.size(), kTaskElements, [&](int64_t begin, int64_t end) {
    std::array<const T*, Loop::kMaxOperands> rows;
    for (size_t i = 0; i < inputs.size(); ++i) rows[i] = inputs[i].tensor->data<T>() + begin;
    kernel(out.data<T>() + begin, rows.data(), 0, end - begin);
  });
}

// Whether reading a large input in out's order would use one element of each cache line.
// Transposing it first, in tiles, is then several times faster.
bool runs_across(const Tensor& input, const Tensor& out) {
  if (out.size() < kTaskElements || input.shape != out.shape || input.dtype != DType::kFloat32 ||
      !input.is_dense())
    return false;
  const Loop loop{&out, &input};
  return loop.stride(1, 0) >= kMapStep && loop.size(0) >= kMapStep;
}

template <class Action>
void with_map_type(DType compute, Action&& action) {
  if (compute == DType::kUint64) return action(uint64_t{});
  with_compute_type(compute, action);
}

void run_map(CpuBackend& /*device*/, const family::Map& call) {
  const Tensor& out = call.out;
  if (is_plain(call.compute, out, call.inputs)) {
    return with_map_type(
        call.compute, [&]<class T>(T /*type*/) { map_plainly<T>(call.formula, out, call.inputs); });
  }
  InlineVector<const Tensor*, Loop::kMaxOperands> tensors{&out};
  InlineVector<Tensor, Loop::kMaxOperands> transposed;
  for (const MapInput& input : call.inputs) {
    const bool transposes = input.tensor != nullptr && runs_across(*input.tensor, out);
    tensors.push_back(transposes
                          ? &transposed.emplace_back(in_order(*input.tensor, stride_order(out)))
                          : input.tensor);
  }
  with_map_type(call.compute, [&]<class T>(T /*type*/) {
    Mapper<T>(call.formula, call.compute, tensors, call.inputs).run();
  });
}

const Registration<run_map> kMapKernel;

}  // namespace
}  // namespace tn::cpu
