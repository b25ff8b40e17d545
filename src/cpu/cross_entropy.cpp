// Cross-entropy, a line at a time while that line is in the cache, with the classes innermost.
#include "array/families/cross_entropy.h"

#include "array/compute.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {
namespace {

constexpr int64_t kCostOfExp = 4;

// The lines and their labels, in one order.
struct Lines {
  explicit Lines(const LabelledLogits& given)
      : logits(with_innermost(given.logits, given.axis)),
        labels(in_order(given.labels, stride_order(logits))),
        weight(given.weight),
        classes(logits.shape[given.axis]),
        grain(items_per_task(classes * kCostOfExp)),
        label_share(1 - given.smoothing),
        even_share(given.smoothing / static_cast<double>(classes)) {}

  template <class T>
  double weight_of(int64_t c) const {
    return weight.defined() ? weight.data<T>()[c] : 1;
  }

  Tensor logits;
  Tensor labels;
  Tensor weight;
  int64_t classes;
  int64_t grain;
  double label_share;
  double even_share;
};

template <class T>
T loss_of(const Lines& lines, int64_t line, T* logarithms) {
  const int64_t label = lines.labels.data<int64_t>()[line];
  if (label < 0) return 0;
  softmax_kernels<T>().forward(logarithms, lines.logits.data<T>() + line * lines.classes,
                               lines.classes, true);
  double loss = 0;
  if (lines.even_share != 0) {
    std::conditional_t<std::is_same_v<T, float>, double, long double> total = 0;
    for (int64_t c = 0; c < lines.classes; ++c) total -= lines.weight_of<T>(c) * logarithms[c];
    loss = lines.even_share * static_cast<double>(total);
  }
  return static_cast<T>(loss - lines.label_share * lines.weight_of<T>(label) * logarithms[label]);
}

Tensor run_cross_entropy(CpuBackend& /*device*/, const family::CrossEntropy& call) {
  const Lines lines(call.lines);
  Tensor losses = empty_like(lines.labels, call.dtype);
  const int64_t count = losses.size();
  with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    parallel_for_with<T>(divide_up(count, lines.grain), lines.classes, [&](int64_t task, T* room) {
      const int64_t end = std::min(count, (task + 1) * lines.grain);
      for (int64_t i = task * lines.grain; i < end; ++i)
        losses.data<T>()[i] = loss_of(lines, i, room);
    });
  });
  return losses;
}

template <class T>
void write_gradient(const Lines& lines, int64_t line, double grad, double all_weights, T* out) {
  const int64_t label = lines.labels.data<int64_t>()[line];
  const int64_t classes = lines.classes;
  if (label < 0) return void(std::fill_n(out, classes, T{0}));
  softmax_kernels<T>().forward(out, lines.logits.data<T>() + line * classes, classes, false);
  const double own = grad * lines.label_share * lines.weight_of<T>(label);
  const auto scale = static_cast<T>(own + grad * lines.even_share * all_weights);
  const auto even = static_cast<T>(grad * lines.even_share);
  if (lines.weight.defined()) {
    const T* const weight = lines.weight.data<T>();
    for (int64_t c = 0; c < classes; ++c) out[c] = out[c] * scale - even * weight[c];
  } else {
    for (int64_t c = 0; c < classes; ++c) out[c] = out[c] * scale - even;
  }
  out[label] -= static_cast<T>(own);
}

Tensor run_cross_entropy_grad(CpuBackend& /*device*/, const family::CrossEntropyGrad& call) {
  const Lines lines(call.lines);
  const Tensor grad = in_order(call.grad, stride_order(lines.labels));
  Tensor out = empty_like(lines.logits);
  with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    double all_weights = 0;
    for (int64_t c = 0; c < lines.classes; ++c) all_weights += lines.weight_of<T>(c);
    parallel_ranges(grad.size(), lines.grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        write_gradient(lines, i, grad.data<T>()[i], all_weights, out.data<T>() + i * lines.classes);
      }
    });
  });
  return out;
}

const Registration<run_cross_entropy> kCrossEntropyKernel;
const Registration<run_cross_entropy_grad> kCrossEntropyGradKernel;

}  // namespace
}  // namespace tn::cpu
