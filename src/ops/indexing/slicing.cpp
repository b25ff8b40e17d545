#include "ops/indexing/slicing.h"

#include "array/view.h"
#include "dispatch/registry.h"
#include "ops/indexing/joining.h"
#include "ops/indexing/parts.h"

namespace tn {
namespace {

// A checked slice, which applies to any tensor of the shape that it was made for.
class Region {
 public:
  // Python's rules: negative ends count from the back, and ends past the axis are clamped.
  void restrict(int axis, int64_t size, int64_t start, int64_t stop, int64_t step) {
    require(step != 0, "the step of axis ", axis, " is 0");
    step = std::clamp(step, -kMaxElements, kMaxElements);
    const int64_t first = step > 0 ? 0 : -1;
    const auto clamped = [&](int64_t end) {
      return std::clamp(end < 0 ? end + size : end, first, first + size);
    };
    const int64_t span = (clamped(stop) - clamped(start)) * (step > 0 ? 1 : -1);
    ranges_.push_back({axis, clamped(start), span > 0 ? divide_up(span, std::abs(step)) : 0, step});
  }

  Tensor operator()(Tensor tensor) const {
    for (const Range& range : ranges_) {
      tensor = view::narrow(std::move(tensor), range.axis, range.start, range.count, range.step);
    }
    return tensor;
  }

 private:
  struct Range {
    int axis;
    int64_t start;
    int64_t count;
    int64_t step;
  };
  InlineVector<Range, kMaxRank> ranges_;
};

Region leading_region(const Dims& shape, Ints starts, Ints stops, std::optional<Ints> steps) {
  require(starts.size() == stops.size(), "starts ", starts, " and stops ", stops,
          " differ in length");
  if (steps) {
    require(steps->size() == starts.size(), "starts ", starts, " and steps ", *steps,
            " differ in length");
  }
  require(std::ssize(starts) <= shape.size(), "starts ", starts, " name ", starts.size(),
          " axes, but x is ", shape);
  Region region;
  for (int axis = 0; axis < std::ssize(starts); ++axis) {
    region.restrict(axis, shape[axis], starts[axis], stops[axis], steps ? (*steps)[axis] : 1);
  }
  return region;
}

}  // namespace

Value slice(const Value& x, Ints starts, Ints stops, std::optional<Ints> steps) {
  return take_part(x, leading_region(x.shape, starts, stops, steps));
}

Value set_slice(const Target& x, const Operand& value, Ints starts, Ints stops,
                std::optional<Ints> steps) {
  const Region region = leading_region(x.shape, starts, stops, steps);
  return replace_part(x, as_elements_of(x, value, region(x).shape), region);
}

Value narrow(const Value& x, int axis, int64_t start, int64_t count) {
  if (count == x.shape[axis]) return x;
  return take_part(x, [=](const Tensor& whole) { return view::narrow(whole, axis, start, count); });
}

namespace {

std::vector<Value> split(const Value& x, Ints indices, int64_t given_axis) {
  const int axis = to_axis(given_axis, x.rank());
  const auto region_of = [&](size_t piece) {
    Region region;
    region.restrict(axis, x.shape[axis], piece == 0 ? 0 : indices[piece - 1],
                    piece == indices.size() ? INT64_MAX : indices[piece], 1);
    return region;
  };
  std::vector<int64_t> sizes;
  int64_t uncovered = x.shape[axis];
  for (size_t piece = 0; piece <= indices.size() && uncovered >= 0; ++piece) {
    uncovered -= sizes.emplace_back(region_of(piece)(x).shape[axis]);
  }
  if (uncovered == 0) return cut_into(x, axis, std::move(sizes));
  // Indices that go backward make pieces overlap.
  std::vector<Value> pieces;
  pieces.reserve(indices.size() + 1);
  for (size_t piece = 0; piece <= indices.size(); ++piece)
    pieces.push_back(take_part(x, region_of(piece)));
  return pieces;
}

const OpDefinitions kSlicingOps([](Registry& registry) {
  registry.define("slice(x, starts, stops, steps=none)", slice, kDifferentiable | kTakesComplex,
                  "x[start:stop:step, ...] over the leading axes, by Python's rules.");
  registry.define("set_slice(x, value, starts, stops, steps=none)", set_slice,
                  kDifferentiable | kTakesComplex,
                  "x with that slice replaced by value, which is broadcast and converted.");
  registry.define("split(x, indices, axis=0)", split, kDifferentiable | kTakesComplex,
                  "The pieces of x before, between and after the indices.");
});

}  // namespace
}  // namespace tn
