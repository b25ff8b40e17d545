// Ops that repeat an array's elements.
#include "array/compute.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/padding.h"

namespace tn {
namespace {

// Makes an axis `count` times as long, by repeating each of its entries or else the whole of it.
Value stretch(const Value& x, int axis, int64_t count, bool each_entry) {
  if (count == 1) return x;
  const int split = each_entry ? axis + 1 : axis;
  const Ints sizes = x.shape;
  const Dims copies{element_count(sizes.first(split)), count, element_count(sizes.subspan(split))};
  check_shape(Dims{count, x.shape[axis]});
  const Dims shape = to_shape(with_size(x.shape, axis, count * x.shape[axis]));
  const Value rows = reshape_to(x, {copies[0], 1, copies[2]});
  return reshape_to(broadcast(rows, copies), shape);
}

Value tile(const Value& x, Ints reps) {
  require(reps.size() <= kMaxRank, "rank ", reps.size(), " is above the limit of ", kMaxRank);
  check_counts("reps", reps);
  Dims shape = x.shape;
  while (shape.size() < std::ssize(reps)) shape.insert(0, 1);
  Value result = reshape_to(x, shape);
  for (int back = 1; back <= std::ssize(reps); ++back) {
    result = stretch(result, shape.size() - back, reps[reps.size() - back], false);
  }
  return result;
}

Value repeat(const Value& array, Ints repeats, std::optional<int64_t> given_axis) {
  const Value x = given_axis ? array : reshape_to(array, {array.size()});
  const int axis = to_axis(given_axis.value_or(0), x.rank());
  check_counts("repeats", repeats);
  if (repeats.size() == 1) return stretch(x, axis, repeats[0], true);
  require(std::ssize(repeats) == x.shape[axis], "needs one count, or one for each of the ",
          x.shape[axis], " entries of the axis, but repeats has ", repeats.size());

  std::vector<int64_t> ends;
  int64_t total = 0;
  for (const int64_t count : repeats) {
    total += count;
    require(total <= kMaxElements, "the repeats add up to more than the limit of 2^59");
    ends.push_back(total);
  }
  // A place is copied from the entry whose number is the count of runs that have ended by then.
  Backend& backend = x.backend();
  const Dims entries{x.shape[axis]};
  const Tensor endings = full({total + 1}, 0, DType::kInt64, backend);
  scatter_into(endings, from_host(ends.data(), entries, DType::kInt64, backend),
               constant(entries, 1, DType::kInt64, backend), 0, true);
  return take(x, scan(Reduction::kSum, view::narrow(endings, 0, 0, total), 0), axis);
}

const OpDefinitions kRepeatingOps([](Registry& registry) {
  constexpr uint32_t kFlags = kDifferentiable | kTakesComplex;
  registry.define("tile(x, reps)", tile, kFlags,
                  "Copies of x side by side. reps lines up with the last axes, and may add leading "
                  "ones.");
  registry.define("repeat(x, repeats, axis=none)", repeat, kFlags,
                  "Each entry of an axis, or else of flattened x, several times over. repeats has "
                  "one count, or one for each entry.");
});

}  // namespace
}  // namespace tn
