// The ops that look at points and boxes of an image.
#include <algorithm>
#include <cmath>

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

double overlap_of(const double* a, const double* b) {
  const double width = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0);
  const double height = std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0);
  const double areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
  return width * height / (areas - width * height);
}

Outcome nms(const Arguments& args) {
  const Values& boxes = args.tensor(0).values;
  const Values& scores = args.tensor(1).values;
  Ints order = count_to(std::ssize(scores));
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  Ints kept;
  for (const int64_t box : order) {
    const auto hides_it = [&](int64_t better) {
      if (args.has(3) && args.tensor(3).values[box] != args.tensor(3).values[better]) return false;
      return overlap_of(&boxes[4 * box], &boxes[4 * better]) > args.real(2);
    };
    if (std::ranges::none_of(kept, hides_it)) kept.push_back(box);
  }
  return Tensor{TN_INT64, {std::ssize(kept)}, Values(kept.begin(), kept.end())};
}

/// With whole edges, so that every dtype holds them.
Argument scattered_boxes(int64_t count) {
  Random random("scattered boxes");
  Values edges;
  for (int64_t box = 0; box < count; ++box) {
    const Ints corner{random.integer(0, 30), random.integer(0, 30)};
    edges.insert(edges.end(), corner.begin(), corner.end());
    for (const int64_t start : corner) edges.push_back(start + random.integer(1, 20));
  }
  return given({count, 4}, edges);
}

double largest_size(const Tensor& x) {
  double largest = 0;
  for (const double value : x.values) largest = std::max(largest, std::fabs(value));
  return largest;
}

/// What a pixel counts for at a signed distance from the point.
double kernel(const std::string& mode, double distance) {
  const double d = std::fabs(distance);
  if (mode == "linear") return std::max(1 - d, 0.0);
  if (d <= 1) return 1.25 * d * d * d - 2.25 * d * d + 1;
  return d < 2 ? -0.75 * (d * d * d - 5 * d * d + 8 * d - 4) : 0;
}

/// What each pixel of an axis counts for at one coordinate of the grid.
Values shares_at(double coordinate, int64_t size, const Arguments& args) {
  const std::string mode = args.word(2, "linear");
  const std::string padding = args.word(3, "zeros");
  const bool aligns = args.flag(4);
  const double at = aligns ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  const int64_t nearest = std::llrint(at);
  Values shares(size);
  for (int64_t place = nearest - 2; place <= nearest + 2; ++place) {
    int64_t pixel = place;
    if (padding == "border" || (padding == "reflection" && size == 1)) {
      pixel = std::clamp<int64_t>(place, 0, size - 1);
    }
    while (padding == "reflection" && (pixel < 0 || pixel >= size)) {
      pixel = pixel < 0 ? -pixel - (aligns ? 0 : 1) : 2 * size - pixel - (aligns ? 2 : 1);
    }
    if (pixel < 0 || pixel >= size) continue;
    shares[pixel] += mode == "nearest" ? (place == nearest ? 1 : 0) : kernel(mode, at - place);
  }
  return shares;
}

Outcome grid_sample(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Tensor& grid = args.tensor(1);
  const int64_t axes = grid.shape.back();
  const Shape lattice(grid.shape.begin() + 1, grid.shape.end() - 1);
  const int64_t points = size_of(lattice);
  Shape shape{x.shape[0], x.shape[1]};
  shape.insert(shape.end(), lattice.begin(), lattice.end());
  Tensor y = filled(args.common_dtype({0, 1}), shape);
  for (int64_t point = 0; point < x.shape[0] * points; ++point) {
    Values weights{1};
    for (int64_t axis = 0; axis < axes; ++axis) {
      const Values shares =
          shares_at(grid.values[point * axes + axes - 1 - axis], x.shape[2 + axis], args);
      for (const double weight : std::exchange(weights, {})) {
        for (const double share : shares) weights.push_back(weight * share);
      }
    }
    for (int64_t channel = 0; channel < x.shape[1]; ++channel) {
      const int64_t plane = point / points * x.shape[1] + channel;
      for (size_t i = 0; i < weights.size(); ++i) {
        y.values[plane * points + point % points] +=
            weights[i] * x.values[plane * weights.size() + i];
      }
    }
  }
  // A coordinate is rounded as a number of pixels, and neighbours may be far apart.
  y.magnitudes.assign(y.size(), largest_size(x) * std::ranges::max(x.shape));
  return y;
}

/// The pixel and weight of each tap of one bin along one axis, and the number of samples.
struct BinTaps {
  std::vector<std::pair<int64_t, double>> taps;
  int64_t samples = 0;
};

BinTaps bin_taps(const Arguments& args, int64_t box, int64_t axis, int64_t bin) {
  const double* const edges = &args.tensor(1).values[4 * box + 1 - axis];
  const int64_t pixels = args.tensor(0).shape[2 + axis];
  const double start = edges[0] * args.real(4, 1) - (args.flag(6) ? 0.5 : 0);
  const double extent = (edges[2] - edges[0]) * args.real(4, 1);
  const double width = (args.flag(6) ? extent : std::max(extent, 1.0)) / args.ints(3)[axis];
  BinTaps found;
  found.samples = args.integer(5) > 0 ? args.integer(5) : std::llround(std::ceil(width));
  for (int64_t sample = 0; sample < found.samples; ++sample) {
    const double at = start + width * (bin + (sample + 0.5) / found.samples);
    const double counts = at < -1 || at > pixels ? 0 : 1;
    const double inside = std::clamp<double>(at, 0, pixels - 1);
    const auto low = static_cast<int64_t>(inside);
    found.taps.emplace_back(low, counts * (low + 1 - inside));
    found.taps.emplace_back(std::min(low + 1, pixels - 1), counts * (inside - low));
  }
  return found;
}

Outcome roi_align(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const Ints bins = args.ints(3);
  Tensor y = filled(x.dtype, {args.tensor(2).size(), x.shape[1], bins[0], bins[1]});
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t plane = i / (bins[0] * bins[1]);
    const int64_t box = plane / x.shape[1];
    const int64_t source =
        std::llround(args.tensor(2).values[box]) * x.shape[1] + plane % x.shape[1];
    const BinTaps down = bin_taps(args, box, 0, i / bins[1] % bins[0]);
    const BinTaps across = bin_taps(args, box, 1, i % bins[1]);
    if (down.taps.empty() || across.taps.empty()) continue;
    double total = 0;
    double largest = -kInfinity;
    for (const auto& [row, by_row] : down.taps) {
      for (const auto& [column, by_column] : across.taps) {
        const double pixel = x.values[(source * x.shape[2] + row) * x.shape[3] + column];
        total += by_row * by_column * pixel;
        largest = std::max(largest, by_row * by_column * pixel);
      }
    }
    y.values[i] = args.word(7) == "max" ? largest : total / (down.samples * across.samples);
  }
  y.magnitudes.assign(y.size(), largest_size(x) * std::ranges::max(x.shape));
  return y;
}

Row grid_sample_row() {
  const Argument x = input({1, 2, 3, 4});
  const Argument grid = input({1, 2, 2, 2}, {-1.2, 1.2});
  Row row{
      .op = "grid_sample",
      .reference = grid_sample,
      .examples = {{x, grid}},
      .stress = {{x, input({1, 0, 2, 2})},
                 {input({2, 1, 1}), input({2, 3, 1}), word("linear"), word("reflection"), true}},
      .refusals = {{{x, grid, word("bilinear")}, {"bilinear", "linear or cubic"}},
                   {{x, grid, none(), word("wrap")}, {"wrap", "reflection"}},
                   {{x, input({1, 2, 2, 3})}, {"(1, 2, 2, 3)", "(1, 2, 3, 4)"}},
                   {{input({1, 2, 0, 4}), grid}, {"(1, 2, 0, 4)"}}},
      .ulps = 4,
      .takes = Takes::kFloats,
      .promotes = true,
      .planted = {}};
  const std::pair<Shape, Shape> shapes[] = {
      {{2, 2, 3, 4}, {2, 3, 2, 2}}, {{1, 2, 5}, {1, 9, 1}}, {{1, 1, 2, 3, 3}, {1, 2, 1, 2, 3}}};
  const char* const modes[] = {"nearest", "linear", "cubic"};
  const char* const paddings[] = {"zeros", "border", "reflection"};
  for (int i = 0; i < 18; ++i) {
    const auto& [image, points] = shapes[i < 9 ? 0 : 1 + i % 2];
    const double reach = i / 3 % 3 == 2 ? 4 : 1.5;
    row.stress.push_back({input(image), input(points, {-reach, reach}), word(modes[i % 3]),
                          word(paddings[i / 3 % 3]), (i + i / 9) % 4 < 2});
  }
  for (const bool aligned : {false, true}) {
    row.stress.push_back({input({2, 19, 5, 4}), input({2, 7, 3, 2}, {-1.5, 1.5}), word("linear"),
                          word(aligned ? "zeros" : "border"), aligned});
  }
  return row;
}

/// On a grid, so that no overlap is rounded. Some are empty, and some inside out.
Argument boxes_of_all_sizes() {
  Random random("boxes of all sizes");
  Values edges;
  for (int i = 0; i < 1501; ++i) {
    const int64_t side = random.pick({2, 6, 20, 60});
    const int64_t left = random.integer(0, 100);
    const int64_t top = random.integer(0, 100);
    for (const int64_t edge :
         {left, top, left + random.integer(-1, side), top + random.integer(0, side)})
      edges.push_back(static_cast<double>(edge));
  }
  return given({1501, 4}, edges, TN_FLOAT32);
}

}  // namespace

Rows region_rows() {
  // The first two overlap by exactly a half.
  const Argument boxes = given({4, 4}, {0, 0, 4, 4, 0, 0, 4, 2, 0, 1, 4, 4, 9, 9, 10, 10});
  const Argument image = input({2, 2, 5, 6});
  // With the scale of 0.37, no sample is on a border where rounding would decide. Some of these
  // boxes are inside out, and some stick out of the image.
  const Argument regions = indices({7, 4}, -5, 20, TN_FLOAT32);
  const Argument owners = indices({7}, 0, 1);
  const Argument one_region = indices({1, 4}, 0, 3, TN_FLOAT32);
  return {
      {.op = "nms",
       .reference = nms,
       .examples = {{boxes, given({4}, {3, 2, 2, 5}), 0.5}, {input({0, 4}), input({0}), 0.5}},
       .stress = {{scattered_boxes(300), input({300}), 0.3125},
                  {scattered_boxes(300), input({300}), 0.25, indices({300}, -2, 1, TN_INT32)},
                  {scattered_boxes(40), input({40}), 0},
                  {scattered_boxes(500), input({500}), 0},
                  {boxes_of_all_sizes(), input({1501}), 0.4, indices({1501}, 0, 2)},
                  {scattered_boxes(40), input({40}), 1}},
       .refusals = {{{boxes, input({3}), 0.5}, {"(4, 4)", "(3"}},
                    {{boxes, input({4}), 0.5, indices({3}, 0, 1)}, {"groups", "(3"}},
                    {{boxes, input({4}), kNaN}, {"nan"}}},
       .takes = Takes::kNumbers,
       .differentiable = false,
       .planted = {}},
      grid_sample_row(),
      {.op = "roi_align",
       .reference = roi_align,
       .examples = {{input({2, 2, 3, 4}), indices({2, 4}, 0, 3), indices({2}, 0, 1), ints({2, 1})}},
       .stress = {{image, regions, owners, ints({2, 3}), 0.37},
                  {image, regions, owners, ints({2, 1}), 0.37, 0, true},
                  {image, regions, owners, ints({1, 2}), 0.37, 3, true},
                  {image, regions, owners, ints({2, 2}), 0.37, 2, false, word("max")},
                  {image, indices({0, 4}, 0, 1), indices({0}, 0, 1), ints({2, 2})}},
       .refusals = {{{image, regions, indices({6}, 0, 1), 2}, {"(7, 4)", "(6"}},
                    {{image, one_region, indices({1}, 2, 2), 2}, {"index", "2"}},
                    {{image, regions, owners, 0}, {"size", "0"}},
                    {{image, regions, owners, 2, 1, 100000}, {"samples", "2^22"}},
                    {{image, given({1, 4}, {0, 0, kNaN, 1}), indices({1}, 0, 0), 2}, {"samples"}},
                    {{image, regions, owners, 2, 1, 0, false, word("sum")}, {"sum", "avg"}}},
       .ulps = 4,
       .takes = Takes::kFloats,
       .planted = {}},
  };
}

}  // namespace tenon::test
