// Attention, a block of queries at a time: cuBLAS makes the block's scores, one kernel turns them
// into weights, and cuBLAS applies those. The gradient makes the scores again.
//
// The queries of all the heads that share their keys count as the rows of one matrix, so every
// operand is a stack of matrices, with one for each head of keys in the batch.
//
// Under mixed precision, cuDNN's fused kernels are asked first.
#include "array/families/attend.h"

#include "array/compute.h"
#include "array/families/dropout.h"
#include "array/view.h"
#include "base/function_ref.h"
#include "base/switches.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"
#include "cuda/kernels/attend_params.h"

namespace tn::cuda {
namespace {

const KernelFile kAttendFile("attend", kFloatingTypes, kScoreForms);

// A block has about twice as many scores as the queries and keys have elements, within these
// bounds.
constexpr int64_t kLeastBlockScores = 1 << 22;
constexpr int64_t kMostBlockScores = 1 << 26;
// A product with fewer matrices or rows than these would leave much of a card idle.
constexpr int64_t kLeastBlockHeads = 8;
constexpr int64_t kLeastBandRows = 256;
// Causal queries are cut into this many bands, each of which skips the keys that it cannot see.
constexpr int64_t kCausalBands = 8;
// Tensor cores want sizes that are multiples of this.
constexpr int64_t kKeyMultiple = 8;

// The same rows of some adjacent matrices, and the first keys of those heads.
struct ScoreBlock {
  int64_t first_head;
  int64_t heads;
  int64_t first_row;
  int64_t rows;
  int64_t keys;

  Tensor rows_of(const Tensor& stack) const { return part_of(stack, first_row, rows); }
  Tensor keys_of(const Tensor& stack) const { return part_of(stack, 0, keys); }
  Tensor part_of(const Tensor& stack, int64_t first, int64_t count) const {
    return view::narrow(view::narrow(stack, 0, first_head, heads), 1, first, count);
  }
};

class BlockedAttention {
 public:
  BlockedAttention(CudaBackend& device, const AttentionTerms& terms, DType dtype)
      : device_(device),
        terms_(terms),
        dtype_(dtype),
        compute_(compute_type(dtype)),
        steps_(terms.queries->shape[terms.queries->rank() - 2]),
        key_count_(terms.keys->shape[terms.keys->rank() - 2]),
        key_heads_(terms.keys->size() / (key_count_ * terms.keys->shape.back())),
        queries_(stacked(terms.queries)),
        keys_(stacked(terms.keys)),
        values_(stacked(terms.values)),
        rows_(queries_.shape[1]) {
    if (terms.mask.defined()) {
      mask_ = view::broadcast(cast(view::without_repeats(terms.mask), compute_), terms.mask->shape);
    }
    choose_blocks();
  }

  Attended forward() const {
    const Tensor normalizers = empty(shape_of_rows(2), compute_, device_);
    const Tensor y = empty({key_heads_, rows_, values_.shape[2]}, compute_, device_);
    AttendParams params = params_for(normalizers);
    for_each_block([&](const ScoreBlock& block) {
      const Tensor weights = scores_of(block);
      weigh("attend_forward", params, block, weights);
      device_.products().multiply(block.rows_of(y), weights, block.keys_of(values_), false);
    });
    return {unstacked(y, shape_of_rows(y.shape[2])), normalizers};
  }

  AttentionGradients backward(const family::AttendGrad& call) const {
    const Tensor grad = row_major(stacked(call.grad));
    const Tensor y = row_major(stacked(call.y));
    const Tensor normalizers = row_major(cast(call.normalizers, compute_));
    const Tensor of_queries = empty(queries_.shape, compute_, device_);
    const bool adds = band_rows_ < rows_ || keys_seen(0, rows_) < key_count_;
    const auto sums_for = [&](const Tensor& stack) {
      return adds ? full(stack.shape, 0, compute_, device_) : empty(stack.shape, compute_, device_);
    };
    const Tensor of_keys = sums_for(keys_);
    const Tensor of_values = sums_for(values_);
    AttendParams params = params_for(normalizers);
    params.y = y.data();
    params.grad = grad.data();
    params.value_width = y.shape[2];
    Products& products = device_.products();
    for_each_block([&](const ScoreBlock& block) {
      const Tensor weights = scores_of(block);
      const Tensor slopes = compare(block.rows_of(grad), block.keys_of(values_),
                                    are_16_bit(call.grad, terms_.values));
      params.slopes = slopes.data();
      weigh("attend_backward", params, block, weights);
      products.multiply(block.rows_of(of_queries), slopes, block.keys_of(keys_), false);
      products.multiply(block.keys_of(of_keys), view::swap_axes(slopes, 1, 2),
                        block.rows_of(queries_), adds);
      products.multiply(block.keys_of(of_values), view::swap_axes(weights, 1, 2),
                        block.rows_of(grad), adds);
    });
    return {unstacked(of_queries, terms_.queries->shape), unstacked(of_keys, terms_.keys->shape),
            unstacked(of_values, terms_.values->shape)};
  }

 private:
  Tensor stacked(const Tensor& x) const {
    const int64_t width = x.shape.back();
    return cast(reshaped(x, {key_heads_, x.size() / (key_heads_ * width), width}), compute_);
  }
  Tensor unstacked(const Tensor& stack, const Dims& shape) const {
    return cast(reshaped(stack, shape), dtype_);
  }
  Dims shape_of_rows(int64_t width) const {
    Dims shape = terms_.queries->shape;
    shape.back() = width;
    return shape;
  }

  void choose_blocks() {
    const int64_t scores =
        std::clamp(2 * (queries_.size() + keys_.size()), kLeastBlockScores, kMostBlockScores);
    int64_t band = scores / key_count_ / std::min(key_heads_, kLeastBlockHeads);
    const bool is_causal = terms_.settings.reach < key_count_ - 1;
    if (is_causal && steps_ > kLeastBandRows) band = std::min(band, steps_ / kCausalBands);
    band_rows_ = band >= rows_ ? rows_ : std::min(rows_, round_up(band + 1, kLeastBandRows));
    const int64_t heads = std::max<int64_t>(scores / key_count_ / band_rows_, 1);
    block_heads_ = divide_up(key_heads_, divide_up(key_heads_, heads));
  }

  // At least as many as any of those rows sees, and never none.
  int64_t keys_seen(int64_t first_row, int64_t rows) const {
    const int64_t steps = std::min(first_row % steps_ + rows, steps_);
    const int64_t seen = std::max<int64_t>(steps + terms_.settings.reach, 1);
    return std::min(round_up(seen, kKeyMultiple), key_count_);
  }

  void for_each_block(FunctionRef<void(const ScoreBlock&)> visit) const {
    for (int64_t head = 0; head < key_heads_; head += block_heads_) {
      for (int64_t row = 0; row < rows_; row += band_rows_) {
        const int64_t rows = std::min(band_rows_, rows_ - row);
        visit({head, std::min(block_heads_, key_heads_ - head), row, rows, keys_seen(row, rows)});
      }
    }
  }

  static bool are_16_bit(const Tensor& a, const Tensor& b) {
    return is_16_bit_float(a.dtype) && is_16_bit_float(b.dtype);
  }

  // The product of each row of a with each row of b. TF32 holds 16-bit numbers exactly.
  Tensor compare(const Tensor& a, const Tensor& b, bool were_16_bit) const {
    const Tensor columns = view::swap_axes(b, 1, 2);
    if (compute_ == DType::kFloat32 && (were_16_bit || is_on(Switch::kTf32))) {
      if (Tensor c = device_.tensor_cores().multiply(a, columns, {}); c.defined()) return c;
    }
    Tensor c = empty({a.shape[0], a.shape[1], b.shape[1]}, compute_, device_);
    device_.products().multiply(c, a, columns, false);
    return c;
  }

  Tensor scores_of(const ScoreBlock& block) const {
    return compare(block.rows_of(queries_), block.keys_of(keys_),
                   are_16_bit(terms_.queries, terms_.keys));
  }

  AttendParams params_for(const Tensor& normalizers) const {
    const AttentionSettings& settings = terms_.settings;
    AttendParams params{};
    params.normalizers = normalizers.data();
    params.head_rows = rows_;
    params.steps = divisor(steps_);
    params.heads = key_heads_ * rows_ / steps_;
    params.draws_in_row = round_up(key_count_, 2);
    params.reach = settings.reach;
    params.scale = settings.scale;
    params.drops = {settings.draws.seed, settings.draws.position, dropout_factor(settings.dropout),
                    static_cast<float>(settings.dropout)};
    if (mask_.defined()) {
      const uint32_t last_axis = 1U << (mask_.rank() - 1);
      const Tensor starts[] = {held_at_start(normalizers, last_axis),
                               held_at_start(mask_, last_axis)};
      plan_walk(params.mask_rows, Loop{&starts[0], &starts[1]}, 1);
      params.mask = mask_.data();
      params.mask_step = mask_.strides.back();
    }
    return params;
  }

  void weigh(const char* kernel, AttendParams& params, const ScoreBlock& block,
             const Tensor& weights) const {
    const bool in_vectors = block.keys % lanes_of(compute_) == 0;
    params.weights = weights.data();
    params.columns = block.keys;
    params.first_row = block.first_head * rows_ + block.first_row;
    params.band_rows = divisor(block.rows);
    params.teams = plan_teams(block.heads * block.rows,
                              block.keys / (in_vectors ? lanes_of(compute_) : 1), true, false);
    device_.launcher().launch(
        kAttendFile.program(compute_, in_vectors ? kScoreVectors : kSingleScores), kernel,
        grid_of(params.teams), params);
  }

  CudaBackend& device_;
  const AttentionTerms& terms_;
  DType dtype_;
  DType compute_;
  int64_t steps_;
  int64_t key_count_;
  int64_t key_heads_;
  Tensor queries_;
  Tensor keys_;
  Tensor values_;
  int64_t rows_;  // in a matrix of queries
  Tensor mask_;
  int64_t band_rows_ = 0;
  int64_t block_heads_ = 0;
};

// Verify mode holds a kernel to float32's rounding, and the CPU's normalisers.
bool may_fuse(const AttentionTerms& terms) {
  return terms.settings.may_round_weights && !is_on(Switch::kVerify);
}

Attended run_attend(CudaBackend& device, const family::Attend& call) {
  if (may_fuse(call.terms)) {
    if (auto fused = device.tensor_cores().attend(call.terms)) return std::move(*fused);
  }
  return BlockedAttention(device, call.terms, call.dtype).forward();
}

AttentionGradients run_attend_grad(CudaBackend& device, const family::AttendGrad& call) {
  if (may_fuse(call.terms)) {
    if (auto fused = device.tensor_cores().attend_grad(call)) return std::move(*fused);
  }
  return BlockedAttention(device, call.terms, call.dtype).backward(call);
}

// The kernels count keys in 32 bits.
template <class Family>
bool has_countable_keys(CudaBackend& /*device*/, const Family& call) {
  constexpr int64_t kMostKeys = 1 << 30;
  return call.terms.keys->shape[call.terms.keys->rank() - 2] <= kMostKeys;
}

// The products have to know which operands had 16 bits.
template <class Family>
bool widens_for_itself(CudaBackend& /*device*/, const Family& /*call*/) {
  return true;
}

const Registration<run_attend> kAttendKernel({.accepts = has_countable_keys,
                                              .needs_no_widening = widens_for_itself});
const Registration<run_attend_grad> kAttendGradKernel({.accepts = has_countable_keys,
                                                       .needs_no_widening = widens_for_itself});

}  // namespace
}  // namespace tn::cuda
