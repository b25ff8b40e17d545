// The loss of connectionist temporal classification.
#include <cmath>

#include "array/compute.h"
#include "array/families/align.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/nn/loss_reduction.h"

namespace tn {
namespace {

// Targets and lengths are small, so they are checked and laid out on the host.
Tensor read_numbers(const char* name, const Tensor& numbers) {
  require(numbers.dtype != DType::kBool, name, " must hold whole numbers, but is ", numbers);
  return row_major(cast(transfer(numbers, backend_for(Device::cpu())), DType::kFloat64));
}

bool is_whole_below(double number, int64_t end) {
  return number >= 0 && number < static_cast<double>(end) && number == std::floor(number);
}

// Fills one column of the (batch, 2) lengths.
void read_lengths(const char* name, const Tensor& given, int64_t most, const Tensor& column) {
  if (!given.defined()) return column.backend().fill(column, most);
  require(given.shape == Dims{column.size()}, name, " is ", given.shape, ", but the batch has ",
          column.size(), " sequences");
  const Tensor numbers = read_numbers(name, given);
  for (int64_t i = 0; i < numbers.size(); ++i) {
    const double length = numbers.data<double>()[i];
    require(is_whole_below(length, most + 1), name, " has ", length, " for sequence ", i,
            ", but must be a whole number from 0 to ", most);
    column.data<int64_t>()[2 * i] = static_cast<int64_t>(length);
  }
}

// The class of each state, as family::Align takes them. States past a target's end are blank.
Tensor state_labels(const Tensor& targets, const Tensor& lengths, int64_t classes, int64_t blank) {
  const int64_t longest = targets.shape[1];
  const Tensor numbers = read_numbers("targets", targets);
  Tensor labels =
      full({targets.shape[0], 2 * longest + 1}, blank, DType::kInt64, lengths.backend());
  for (int64_t i = 0; i < targets.shape[0]; ++i) {
    for (int64_t j = 0; j < lengths.data<int64_t>()[2 * i + 1]; ++j) {
      const double label = numbers.data<double>()[i * longest + j];
      require(is_whole_below(label, classes) && static_cast<int64_t>(label) != blank,
              "targets has ", label, " at (", i, ", ", j, "), but a label must be one of the ",
              classes, " classes, and not the blank, ", blank);
      labels.data<int64_t>()[i * labels.shape[1] + 2 * j + 1] = static_cast<int64_t>(label);
    }
  }
  return labels;
}

Tensor sum_alignments(const Tensor& emissions, const Tensor& labels, const Tensor& lengths,
                      const Tensor& occupancy = {}) {
  Tensor losses = empty({labels.shape[0]}, DType::kFloat64, labels.backend());
  if (losses.size() == 0) return losses;
  labels.backend().run(family::Align{row_major(cast(emissions, DType::kFloat64)), labels, lengths,
                                     losses, occupancy});
  return losses;
}

// Sums the alignments again, so that no table but the emissions is kept meanwhile.
void alignment_backward(Backward& back) {
  const Value emissions = back.input(0);
  if (emissions.size() == 0) return;
  const Tensor occupancy = full(emissions.shape, 0, DType::kFloat64, emissions.backend());
  sum_alignments(emissions, back.input(1), back.input(2), occupancy);
  const Tensor gradient = occupancy * -Value(along_axis(back.grad, 0, 3));
  back.set(0, without_derivative(gradient, {emissions, back.grad}, kNoSecondDerivative));
}

Value ctc_loss(const Value& log_probs, const Value& targets, const Value& input_lengths,
               const Value& target_lengths, int64_t blank, std::string_view reduction_name,
               bool zero_infinity) {
  const DType dtype = floating_dtype({&log_probs});
  const LossReduction reduction = to_loss_reduction(reduction_name);
  require(log_probs.rank() == 3, "log_probs is ", log_probs.shape,
          ", but must be (steps, batch, classes)");
  const int64_t batch = log_probs.shape[1];
  const int64_t classes = log_probs.shape[2];
  require(targets.rank() == 2 && targets.shape[0] == batch, "targets is ", targets.shape,
          ", but must be (batch, labels) for log_probs of ", log_probs.shape);
  require(blank >= 0 && blank < classes, "blank is ", blank, ", but there are ", classes,
          " classes");

  Backend& device = log_probs.backend();
  const Tensor read = empty({batch, 2}, DType::kInt64, backend_for(Device::cpu()));
  read_lengths("input_lengths", input_lengths, log_probs.shape[0], view::narrow(read, 1, 0, 1));
  read_lengths("target_lengths", target_lengths, targets.shape[1], view::narrow(read, 1, 1, 1));
  const Value labels = transfer(state_labels(targets, read, classes, blank), device);
  const Value lengths = transfer(read, device);

  const Value emissions = gather_along(swap_axes(log_probs, 0, 1), view::insert_axis(labels, 1), 2);
  Value losses = record(sum_alignments(emissions, labels, lengths),
                        {saved(emissions), saved(labels), saved(lengths)}, alignment_backward);
  if (zero_infinity) losses = where(apply<math::Equal>(losses, HUGE_VAL), 0, losses);
  if (reduction == LossReduction::kNone) return astype(losses, dtype);
  if (reduction == LossReduction::kSum) return astype(sum(losses), dtype);
  const Tensor label_counts = view::remove_axis(view::narrow(lengths, 1, 1, 1), 1);
  return astype(mean(losses / apply<math::Maximum>(label_counts, 1)), dtype);
}

const OpDefinitions kCtcOps([](Registry& registry) {
  registry.define(
      "ctc_loss(log_probs, targets, input_lengths=none, target_lengths=none, blank=0, "
      "reduction=mean, zero_infinity=false)",
      ctc_loss, kDifferentiable,
      "The loss of connectionist temporal classification, summed in float64. log_probs is (steps, "
      "batch, classes), as from log_softmax, and targets is (batch, labels). The lengths say how "
      "much of each is not padding. reduction is none, sum, or mean, which first divides each loss "
      "by its target's length. A target that does not fit its steps has a gradient of 0 and an "
      "infinite loss, or 0 with zero_infinity. There is no second derivative.");
});

}  // namespace
}  // namespace tn
