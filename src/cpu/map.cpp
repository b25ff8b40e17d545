// Pointwise ops over any strides and dtypes.
//
// A kernel sees only contiguous elements of the compute type, in whole vectors. For integers that
// is uint8 or int32, where it holds every operand. An operand that is like that is used where it
// lies. Any other goes through a buffer, a chunk at a time, and so do the last few elements: each
// element meets the same instructions, wherever it is.
#include <numeric>
#include <optional>

#include "array/compute.h"
#include "array/families/map.h"
#include "array/loop.h"
#include "cpu/convert.h"
#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/simd/block_kernels.h"
#include "cpu/thread_pool.h"
#include "math/pointwise.h"

namespace tn::cpu {
namespace {

// Of each buffer. Together they stay inside the L1 cache.
constexpr int64_t kChunkBytes = 4096;
// Rows shorter than this are gathered, as a kernel call for each would cost more.
constexpr int64_t kLongRow = 64;

// Operand 0 is the output.
template <class T>
class Mapper {
 public:
  Mapper(MapKernel<T> kernel, DType compute, std::span<const Tensor* const> tensors,
         std::span<const MapInput> inputs)
      : kernel_(kernel), compute_(compute), tensors_(tensors), inputs_(inputs), loop_(tensors) {}

  void run() const {
    parallel_ranges(loop_.count(), kTaskElements,
                    [this](int64_t begin, int64_t end) { run(begin, end); });
  }

 private:
  static constexpr int64_t kChunk = kChunkBytes / sizeof(T);

  struct Buffers {
    alignas(64) T of[Loop::kMaxOperands][kChunk];
    unsigned ready = 0;  // a bit for each operand whose buffer already holds the next chunk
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
    const std::optional<InPlace> in_place = find_in_place();
    const bool has_whole_rows = in_place && loop_.size(0) % kMapStep == 0 && !is_flat_or_periodic();
    if (loop_.rank() > 1 && loop_.size(0) < kLongRow && !has_whole_rows)
      return run_short_rows(begin, end, buffers);
    loop_.for_each_row(begin, end, [&](const Loop::Offsets& offsets, int64_t length) {
      int64_t done = in_place ? run_whole_vectors(*in_place, offsets, length, buffers) : 0;
      for (int64_t count = 0; done < length; done += count) {
        count = next_count(length - done);
        run_chunk(
            count, buffers, [&](int operand) { return loop_.stride(operand, 0) == 1; },
            [&](int operand) { return offsets[operand] + done * loop_.stride(operand, 0); },
            [&](int operand, auto&& move) {
              move(offsets[operand] + done * loop_.stride(operand, 0), loop_.stride(operand, 0), 0,
                   1, count);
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

  // Whether every row of the operand is the same, as a bias is.
  bool is_periodic(int operand) const {
    for (int axis = 1; axis < loop_.rank(); ++axis) {
      if (loop_.stride(operand, axis) != 0) return false;
    }
    return true;
  }

  bool is_flat_or_periodic() const {
    for (int operand = 0; operand < operands(); ++operand) {
      if (!loop_.advances_by(operand, 1) && !is_periodic(operand)) return false;
    }
    return true;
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
    // If a chunk is whole rows, a periodic operand is the same in all of them.
    const int64_t period = std::lcm(loop_.size(0), kMapStep);
    const int64_t chunk = period <= kChunk ? kChunk / period * period : kChunk;
    unsigned periodic = 0;
    for (int operand = 1; operand < operands() && period <= kChunk; ++operand) {
      if (is_periodic(operand)) periodic |= 1U << operand;
    }
    for (int64_t count = 0; begin < end; begin += count) {
      count = next_count(std::min(chunk, end - begin));
      buffers.ready = count == chunk ? buffers.ready : 0;
      run_chunk(
          count, buffers, [&](int operand) { return loop_.advances_by(operand, 1); },
          [&](int /*operand*/) { return begin; },
          [&](int operand, auto&& move) {
            if (loop_.advances_by(operand, 1)) return move(begin, 1, 0, 1, count);
            for_each_run(loop_, operands(), begin, begin + count, [&](const Run& run) {
              move(run.offsets[operand], loop_.stride(operand, run.axis), run.first - begin,
                   run.step, run.count);
            });
          });
      if (count == chunk) buffers.ready = periodic;
    }
  }

  // Whole vectors for as long as there are any.
  static int64_t next_count(int64_t left) {
    return left < kMapStep ? left : std::min(kChunk, left / kMapStep * kMapStep);
  }

  // `for_each_piece(operand, move)` calls `move(offset, stride, place in the chunk, step there,
  // length)` for each run of elements in the chunk.
  template <class IsContiguous, class OffsetOf, class ForEachPiece>
  void run_chunk(int64_t count, Buffers& buffers, IsContiguous&& is_contiguous,
                 OffsetOf&& offset_of, ForEachPiece&& for_each_piece) const {
    const int64_t padded = round_up(count, kMapStep);
    std::array<T*, Loop::kMaxOperands> rows;
    for (int operand = 0; operand < operands(); ++operand) {
      T* const buffer = rows[operand] = buffers.of[operand];
      if (is_constant(operand) || (buffers.ready >> operand & 1) != 0) continue;
      if (count == padded && tensors_[operand]->dtype == compute_ && is_contiguous(operand)) {
        rows[operand] = tensors_[operand]->template data<T>() + offset_of(operand);
      } else if (operand > 0) {
        const Converter load = converter(compute_, tensors_[operand]->dtype);
        std::fill(buffer + count, buffer + padded, T{1});
        for_each_piece(operand, [&](int64_t offset, int64_t stride, int64_t place, int64_t step,
                                    int64_t length) {
          load(buffer + place, step, address(operand, offset), stride, length);
        });
      }
    }
    kernel_(rows[0], &rows[1], 0, padded);
    if (rows[0] != buffers.of[0]) return;
    const Converter store = converter(tensors_[0]->dtype, compute_);
    for_each_piece(
        0, [&](int64_t offset, int64_t stride, int64_t place, int64_t step, int64_t length) {
          store(address(0, offset), stride, rows[0] + place, step, length);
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
void map_plainly(MapKernel<T> kernel, const Tensor& out, std::span<const MapInput> inputs) {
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

// The output and then the inputs, or copies of them in the output's order.
struct Operands {
  [[gnu::noinline]] Operands(const Tensor& out, const MapInputs& inputs) : tensors{&out} {
    for (const MapInput& input : inputs) {
      const bool transposes = input.tensor != nullptr && runs_across(*input.tensor, out);
      tensors.push_back(transposes
                            ? &copies.emplace_back(in_order(*input.tensor, stride_order(out)))
                            : input.tensor);
    }
  }

  InlineVector<const Tensor*, Loop::kMaxOperands> tensors;
  InlineVector<Tensor, Loop::kMaxOperands> copies;
};

template <class T>
void map_with(MapKernel<T> kernel, DType compute, const Tensor& out, const MapInputs& inputs) {
  if (is_plain(compute, out, inputs)) return map_plainly(kernel, out, inputs);
  const Operands operands(out, inputs);
  Mapper<T>(kernel, compute, operands.tensors, inputs).run();
}

bool holds(DType narrow, DType dtype) {
  return !is_inexact(dtype) && traits(dtype).lowest >= traits(narrow).lowest &&
         traits(dtype).highest <= traits(narrow).highest;
}

bool holds(DType narrow, const MapInput& input) {
  if (input.tensor != nullptr) return holds(narrow, input.tensor->dtype);
  return !input.constant.is_floating() && input.constant.integer() >= traits(narrow).lowest &&
         input.constant.integer() <= traits(narrow).highest;
}

template <class Op>
bool computes(const family::Map& call) {
  return call.formula.op == math::kNumberOf<Op> && call.formula.part == math::kValuePart;
}

bool gives_truth(const family::Map& call) {
  return math::kPointwise.rules[call.formula.op].typing == math::Typing::kPredicate;
}

// Whether wrapping the result to `narrow` loses nothing that storing it would keep. A bool keeps
// whether it is zero, and no op makes a multiple of 256 out of zeros and ones.
bool can_narrow(const family::Map& call, DType narrow) {
  const bool of_bools = call.out->dtype == DType::kBool && !gives_truth(call);
  return holds(narrow, call.out->dtype) &&
         std::ranges::all_of(call.inputs, [&](const MapInput& input) {
           return holds(of_bools ? DType::kBool : narrow, input);
         });
}

// A bool is a byte that holds 0 or 1, so it needs no converting.
void map_bytes(MapKernel<uint8_t> kernel, const family::Map& call) {
  InlineVector<Tensor, Loop::kMaxOperands> bytes;
  const auto as_bytes = [&](const Tensor& tensor) {
    bytes.emplace_back(tensor).dtype = DType::kUint8;
    return &bytes.back();
  };
  MapInputs inputs = call.inputs;
  for (MapInput& input : inputs) {
    if (input.tensor != nullptr) input.tensor = as_bytes(*input.tensor);
  }
  const bool stays_truth = gives_truth(call) || computes<math::BitwiseAnd>(call) ||
                           computes<math::BitwiseOr>(call) || computes<math::BitwiseXor>(call);
  map_with(kernel, DType::kUint8, stays_truth ? *as_bytes(call.out) : *call.out, inputs);
}

bool raises_to(const family::Map& call, double exponent) {
  return computes<math::Power>(call) && is_floating(call.compute) &&
         call.inputs[1].tensor == nullptr && call.inputs[1].constant.real() == exponent;
}

// Negating a 16-bit float, or taking its size, changes only its sign bit.
bool only_changes_sign(const family::Map& call) {
  const DType dtype = call.out->dtype;
  return (computes<math::Negative>(call) || computes<math::Abs>(call)) && is_floating(dtype) &&
         size_of(dtype) == 2 && is_plain(dtype, call.out, call.inputs);
}

void change_signs(const family::Map& call) {
  constexpr uint16_t kSign = 0x8000;
  const uint16_t flipped = computes<math::Negative>(call) ? kSign : 0;
  const auto kept = static_cast<uint16_t>(flipped | ~kSign);
  const uint16_t* const x = call.inputs[0].tensor->data<uint16_t>();
  uint16_t* const out = call.out->data<uint16_t>();
  parallel_ranges(call.out->size(), kTaskElements, [=](int64_t begin, int64_t end) {
    std::transform(x + begin, x + end, out + begin,
                   [=](uint16_t bits) { return static_cast<uint16_t>((bits & kept) ^ flipped); });
  });
}

void run_map(CpuBackend& device, const family::Map& call) {
  const int op = call.formula.op;
  const int part = call.formula.part;
  // These round as the power's own kernel does, without asking of each vector what the exponent is.
  if (raises_to(call, 2)) {
    return run_map(
        device, {{math::kNumberOf<math::Square>, part}, call.compute, call.out, {call.inputs[0]}});
  }
  if (raises_to(call, -1)) {
    return run_map(device, {{math::kNumberOf<math::Divide>, part},
                            call.compute,
                            call.out,
                            {{nullptr, 1}, call.inputs[0]}});
  }
  if (only_changes_sign(call)) return change_signs(call);
  const auto run = [&]<class T>(MapKernel<T> kernel, DType compute) {
    map_with(kernel, compute, call.out, call.inputs);
  };
  if (call.compute == DType::kUint64) return run(map_kernel<uint64_t>(op, part), call.compute);
  if (call.compute == DType::kInt64) {
    const auto of_bytes = integer_map_kernel<uint8_t>(op);
    if (of_bytes != nullptr && can_narrow(call, DType::kUint8)) return map_bytes(of_bytes, call);
    const auto of_ints = integer_map_kernel<int32_t>(op);
    if (of_ints != nullptr && can_narrow(call, DType::kInt32)) return run(of_ints, DType::kInt32);
    if (const auto of_longs = integer_map_kernel<int64_t>(op)) return run(of_longs, call.compute);
  }
  with_compute_type(call.compute,
                    [&]<class T>(T /*type*/) { run(map_kernel<T>(op, part), call.compute); });
}

const Registration<run_map> kMapKernel;

}  // namespace
}  // namespace tn::cpu
