#include "ops/reference/losses.h"

#include <algorithm>
#include <cmath>

#include "ops/reference/lanes.h"

namespace tenon::test {
namespace {

Tensor reduced(Tensor losses, const std::string& reduction, double divisor) {
  if (reduction == "none") return losses;
  if (reduction == "sum") divisor = 1;
  return {losses.dtype, {}, {total(losses.values) / divisor}, {total(losses.magnitudes) / divisor}};
}

/// The probability of spelling the target, from that of each prefix that ends in a blank or in its
/// last label. `chances` has a row of classes for each step.
long double chance_of(const Ints& target, const std::vector<Values>& chances, int64_t blank) {
  std::vector<long double> in_blank(target.size() + 1);
  std::vector<long double> in_label(target.size() + 1);
  in_blank[0] = 1;
  for (const Values& row : chances) {
    for (size_t n = target.size() + 1; n-- > 0;) {
      in_blank[n] = (in_blank[n] + in_label[n]) * row[blank];
      if (n == 0) break;
      const bool repeats = n > 1 && target[n - 1] == target[n - 2];
      in_label[n] =
          (in_label[n] + in_blank[n - 1] + (repeats ? 0 : in_label[n - 1])) * row[target[n - 1]];
    }
  }
  return in_blank.back() + in_label.back();
}

}  // namespace

Outcome cross_entropy(const Arguments& args) {
  const Tensor& logits = args.tensor(0);
  const Lanes lanes(logits.shape, {args.integer(6, 1)});
  const Values weight = args.has(2) ? args.tensor(2).values : Values(lanes.length, 1);
  const double smoothing = args.real(4);
  Tensor losses = filled(logits.dtype, lanes.other_axes);
  losses.magnitudes = losses.values;
  Values label_weights;
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    const auto label = static_cast<int64_t>(args.tensor(1).values[lane]);
    if (label == args.integer(3, -100)) continue;
    const Values line = lanes.values(logits, lane);
    const long double peak = std::ranges::max(line);
    Values powers;
    for (const double logit : line) powers.push_back(static_cast<double>(std::exp(logit - peak)));
    const long double log_total = std::log(static_cast<long double>(total(powers)));
    long double loss = 0;
    for (int64_t c = 0; c < lanes.length; ++c) {
      const double share =
          (c == label ? 1 - smoothing : 0) + smoothing / static_cast<double>(lanes.length);
      if (share != 0) loss += share * weight[c] * (log_total + peak - line[c]);
    }
    losses.values[lane] = static_cast<double>(loss);
    // The logarithm of a sum near 1 has that sum's absolute error.
    losses.magnitudes[lane] = losses.values[lane] + weight[label];
    label_weights.push_back(weight[label]);
  }
  return reduced(losses, args.word(5, "mean"), total(label_weights));
}

Outcome ctc_loss(const Arguments& args) {
  const Tensor& log_probs = args.tensor(0);
  const Tensor& targets = args.tensor(1);
  const int64_t batch = log_probs.shape[1];
  const int64_t classes = log_probs.shape[2];
  const std::string reduction = args.word(5, "mean");
  const auto length = [&](size_t argument, int64_t i, int64_t whole) {
    return args.has(argument) ? static_cast<int64_t>(args.tensor(argument).values[i]) : whole;
  };
  Tensor losses{log_probs.dtype, {batch}};
  for (int64_t i = 0; i < batch; ++i) {
    const auto first = targets.values.begin() + i * targets.shape[1];
    const Ints target(first, first + length(3, i, targets.shape[1]));
    std::vector<Values> chances(length(2, i, log_probs.shape[0]));
    for (int64_t t = 0; t < std::ssize(chances); ++t) {
      for (int64_t c = 0; c < classes; ++c) {
        chances[t].push_back(std::exp(log_probs.values[(t * batch + i) * classes + c]));
      }
    }
    auto loss = static_cast<double>(-std::log(chance_of(target, chances, args.integer(4))));
    if (args.flag(6) && loss == kInfinity) loss = 0;
    const auto divisor =
        static_cast<double>(reduction == "mean" ? std::max<size_t>(target.size(), 1) : 1);
    losses.values.push_back(loss / divisor);
    // Each step rounds a logarithm.
    losses.magnitudes.push_back((std::fabs(loss) + static_cast<double>(chances.size())) / divisor);
  }
  return reduced(losses, reduction, static_cast<double>(batch));
}

}  // namespace tenon::test
