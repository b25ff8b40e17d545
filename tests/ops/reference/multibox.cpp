#include "ops/reference/multibox.h"

#include <algorithm>
#include <cmath>

namespace tenon::test {
namespace {

/// Four edges. Axis 0 is x, and axis 1 is y.
struct Box {
  const double* edges;

  double size(int axis) const { return edges[2 + axis] - edges[axis]; }
  double centre(int axis) const { return (edges[2 + axis] + edges[axis]) / 2; }
};

double overlap(Box a, Box b) {
  double shared = 1;
  for (const int axis : {0, 1}) {
    shared *= std::max(0.0, std::min(a.edges[2 + axis], b.edges[2 + axis]) -
                                std::max(a.edges[axis], b.edges[axis]));
  }
  const double whole = a.size(0) * a.size(1) + b.size(0) * b.size(1) - shared;
  return whole > 0 ? shared / whole : 0;
}

Values variances_at(const Arguments& args, size_t i) { return args.reals(i, {0.1, 0.1, 0.2, 0.2}); }

/// The anchors and labels of one image.
struct Scene {
  Scene(const Arguments& args, int64_t image) : args(args), image(image) {
    const Tensor& all = args.tensor(1);
    for (int64_t i = 0; i < all.shape[1]; ++i) {
      const double* label = &all.values[(image * all.shape[1] + i) * all.shape[2]];
      if (label[0] < 0) break;
      labels.push_back(label);
    }
  }

  int64_t anchors() const { return args.tensor(0).shape[1]; }
  Box anchor(int64_t i) const { return {&args.tensor(0).values[4 * i]}; }
  double overlap_of(int64_t i, int64_t label) const {
    return overlap(anchor(i), {labels[label] + 1});
  }

  int64_t best_label(int64_t i) const {
    int64_t best = 0;
    for (int64_t label = 1; label < std::ssize(labels); ++label) {
      if (overlap_of(i, label) > overlap_of(i, best)) best = label;
    }
    return best;
  }

  /// Each anchor's label, or -1.
  Ints match() const {
    const int64_t count = std::ssize(labels);
    Ints pairs = count_to(anchors() * count);
    const auto overlap_at = [&](int64_t pair) { return overlap_of(pair / count, pair % count); };
    std::ranges::stable_sort(pairs, std::greater<>(), overlap_at);
    Ints matches(anchors(), -1);
    for (const int64_t pair : pairs) {
      if (overlap_at(pair) <= 1e-6) break;
      if (matches[pair / count] >= 0 || std::ranges::count(matches, pair % count) > 0) continue;
      matches[pair / count] = pair % count;
    }
    const double threshold = args.real(3, 0.5);
    for (int64_t i = 0; i < anchors() && threshold > 0; ++i) {
      if (matches[i] < 0 && overlap_of(i, best_label(i)) > threshold) matches[i] = best_label(i);
    }
    return matches;
  }

  double background_share(int64_t i) const {
    const Tensor& scores = args.tensor(2);
    const double* first = &scores.values[image * scores.shape[1] * anchors() + i];
    double total = 0;
    for (int64_t k = 0; k < scores.shape[1]; ++k)
      total += std::exp(first[k * anchors()] - first[0]);
    return 1 / total;
  }

  Ints negatives(const Ints& matches) const {
    const double ratio = args.real(5, -1);
    Ints chosen;
    double positives = 0;
    for (int64_t i = 0; i < anchors(); ++i) {
      if (matches[i] >= 0) {
        ++positives;
      } else if (ratio <= 0 || overlap_of(i, best_label(i)) < args.real(6, 0.5)) {
        chosen.push_back(i);
      }
    }
    if (ratio <= 0) return chosen;
    std::ranges::stable_sort(chosen, {}, [&](int64_t i) { return background_share(i); });
    const int64_t wanted = std::max(static_cast<int64_t>(positives * ratio), args.integer(7));
    chosen.resize(std::min<int64_t>(wanted, std::ssize(chosen)));
    return chosen;
  }

  const Arguments& args;
  int64_t image;
  std::vector<const double*> labels;
};

/// The class, the probability and the box of one anchor.
Values detect(const Arguments& args, int64_t image, int64_t i) {
  const Shape& shape = args.tensor(0).shape;
  Values row{-1, -kInfinity, 0, 0, 0, 0};
  double name = 0;
  for (int64_t k = 0; k < shape[1]; ++k) {
    if (k == args.integer(5)) continue;
    const double probability = args.tensor(0).values[(image * shape[1] + k) * shape[2] + i];
    if (probability > row[1]) row = {name, probability, 0, 0, 0, 0};
    ++name;
  }
  const Box anchor{&args.tensor(2).values[4 * i]};
  const double* offsets = &args.tensor(1).values[4 * (image * shape[2] + i)];
  const Values variances = variances_at(args, 9);
  for (const int axis : {0, 1}) {
    const double centre = anchor.centre(axis) + offsets[axis] * variances[axis] * anchor.size(axis);
    const double size = anchor.size(axis) * std::exp(offsets[2 + axis] * variances[2 + axis]);
    row[2 + axis] = centre - size / 2;
    row[4 + axis] = centre + size / 2;
  }
  for (int edge = 2; edge < 6 && args.flag(3, true); ++edge)
    row[edge] = std::clamp(row[edge], 0.0, 1.0);
  return row;
}

}  // namespace

Outcome multibox_prior(const Arguments& args) {
  const Ints grid = args.ints(0);
  const auto height = static_cast<double>(grid.front());
  const auto width = static_cast<double>(grid.back());
  const Values sizes = args.reals(1, {});
  const Values ratios = args.reals(2, {1});
  const Values offsets = args.reals(4, {0.5});
  Values steps = args.reals(3, {0});
  if (steps.front() <= 0 || steps.back() <= 0) steps = {1 / height, 1 / width};

  Tensor result{args.dtype(6), {}};
  for (int64_t cell = 0; cell < grid.front() * grid.back(); ++cell) {
    const int64_t row = cell / grid.back();
    const double y = (static_cast<double>(row) + offsets.front()) * steps.front();
    const double x = (static_cast<double>(cell % grid.back()) + offsets.back()) * steps.back();
    for (size_t i = 0; i + 1 < sizes.size() + ratios.size(); ++i) {
      const double size = sizes[i < sizes.size() ? i : 0];
      const double stretch = std::sqrt(ratios[i < sizes.size() ? 0 : i + 1 - sizes.size()]);
      for (const double side : {-0.5, 0.5}) {
        result.values.push_back(x + side * size * stretch * height / width);
        result.values.push_back(y + side * size / stretch);
      }
    }
  }
  for (double& edge : result.values) edge = args.flag(5) ? std::clamp(edge, 0.0, 1.0) : edge;
  result.shape = {1, result.size() / 4, 4};
  result.magnitudes.assign(result.size(), 1);
  return result;
}

Outcome multibox_target(const Arguments& args) {
  const tn_dtype dtype = args.common_dtype({0, 1, 2});
  const int64_t batch = args.tensor(1).shape[0];
  const int64_t count = args.tensor(0).shape[1];
  const Values variances = variances_at(args, 8);
  Tensor offsets = filled(dtype, {batch, 4 * count});
  Tensor mask = offsets;
  Tensor classes = filled(dtype, {batch, count}, args.real(4, -1));
  offsets.magnitudes = offsets.values;
  for (int64_t image = 0; image < batch; ++image) {
    const Scene scene(args, image);
    if (scene.labels.empty()) continue;
    const Ints matches = scene.match();
    for (const int64_t i : scene.negatives(matches)) classes.values[image * count + i] = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (matches[i] < 0) continue;
      classes.values[image * count + i] = scene.labels[matches[i]][0] + 1;
      const Box truth{scene.labels[matches[i]] + 1};
      const Box anchor = scene.anchor(i);
      for (int k = 0; k < 4; ++k) {
        const int64_t at = 4 * (image * count + i) + k;
        const double size = anchor.size(k % 2);
        const double change = k < 2 ? (truth.centre(k) - anchor.centre(k)) / size
                                    : std::log(truth.size(k % 2) / size);
        mask.values[at] = 1;
        offsets.values[at] = change / variances[k];
        offsets.magnitudes[at] = (std::fabs(change) + (k < 2 ? 1 / size : 1)) / variances[k];
      }
    }
  }
  Outcome outcome(offsets);
  outcome.results.push_back(mask);
  outcome.results.push_back(classes);
  return outcome;
}

Outcome multibox_detection(const Arguments& args) {
  const Shape& shape = args.tensor(0).shape;
  const double limit = args.real(6, 0.5);
  const int64_t top_k = args.integer(8, -1);
  Tensor result{args.common_dtype({0, 1, 2}), {shape[0], shape[2], 6}};
  for (int64_t image = 0; image < shape[0]; ++image) {
    std::vector<Values> rows;
    for (int64_t i = 0; i < shape[2]; ++i) {
      const Values row = detect(args, image, i);
      if (row[1] >= args.real(4, 0.01)) rows.push_back(row);
    }
    std::ranges::stable_sort(rows, std::greater<>(), [](const Values& row) { return row[1]; });
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      bool stays = top_k <= 0 || i < top_k;
      for (int64_t better = 0; better < i && limit > 0; ++better) {
        const bool competes = args.flag(7) ? rows[better][0] >= 0 : rows[better][0] == rows[i][0];
        stays = stays && !(competes && overlap({&rows[better][2]}, {&rows[i][2]}) >= limit);
      }
      if (!stays) rows[i][0] = -1;
    }
    rows.resize(shape[2], Values(6, -1));
    for (const Values& row : rows) {
      result.values.insert(result.values.end(), row.begin(), row.end());
      result.magnitudes.insert(result.magnitudes.end(), {0, 0, 1, 1, 1, 1});
    }
  }
  return result;
}

}  // namespace tenon::test
