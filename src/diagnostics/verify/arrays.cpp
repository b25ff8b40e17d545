// Verifies data movement, pointwise work, reductions and indexing.
#include <cmath>
#include <vector>

#include "array/compute.h"
#include "array/families/copy.h"
#include "array/families/generate.h"
#include "array/families/index.h"
#include "array/families/map.h"
#include "array/families/overflow.h"
#include "array/families/reduce.h"
#include "array/families/scan.h"
#include "array/families/sort.h"
#include "array/families/suppress.h"
#include "array/families/update.h"
#include "diagnostics/verify/cross_check.h"
#include "diagnostics/verify/verify.h"
#include "math/pointwise.h"

namespace tn::verify {
namespace {

Tensor room_for(const Tensor& out) { return empty(out.shape, out.dtype, cpu()); }

// The weight and then the states, after a step on the CPU.
std::vector<Tensor> updated(math::UpdateKind kind, const math::UpdateSettings& settings,
                            const std::vector<Tensor>& before, const Tensor& grad) {
  std::vector<Tensor> after;
  after.reserve(before.size());
  for (const Tensor& tensor : before) after.push_back(clone(tensor));
  family::Update step{kind, settings, after[0], grad};
  for (const Tensor& state : std::span(after).subspan(1)) step.state.push_back(state);
  cpu().run(step);
  return after;
}

// In some orders a product overflows, or underflows and is then scaled up again.
Tolerance of_factors(DType dtype, int64_t count, const Tensor& x, uint32_t axes) {
  const DType compute = compute_type(dtype);
  const Sizes growth = Sizes(x)
                           .each([](double size) { return std::max(size, 1.0); })
                           .reduced(Reduction::kProduct, axes);
  return {static_cast<double>(count) * epsilon_of(compute), growth.each([&](double most) {
            return most < largest_of(compute) ? most * least_normal_of(compute) : INFINITY;
          })};
}

void check_upload(Backend& device, const family::Upload& call) {
  const CrossCheck check(device, "a copy from the host");
  const Tensor expected = empty(call.to->shape, call.to->dtype, cpu(), stride_order(call.to));
  cpu().run(family::Upload{expected, call.host});
  device.run(call);
  check.expect_equal(kResult, call.to, expected);
}

void check_receive(Backend& device, const family::Receive& call) {
  CrossCheck check(device, "a copy between cards");
  const Tensor expected = check.input("x", call.from);
  device.run(call);
  check.expect_equal(kResult, call.to, expected);
}

void check_copy(Backend& device, const family::Copy& call) {
  CrossCheck check(device, "a copy");
  const Tensor expected = room_for(call.to);
  cpu().copy(expected, check.input("x", call.from));
  device.run(call);
  check.expect_equal(kResult, call.to, expected);
}

void check_fill(Backend& device, const family::Fill& call) {
  const CrossCheck check(device, text("a fill with ", call.value));
  device.run(call);
  check.expect_equal(kResult, call.to, full({}, call.value, call.to->dtype, cpu()));
}

void check_sequence(Backend& device, const family::Sequence& call) {
  const CrossCheck check(device, "a sequence");
  const Tensor expected = room_for(call.out);
  cpu().run(family::Sequence{expected, call.start, call.step});
  device.run(call);
  const double slack = kArithmeticRoundings * epsilon_of(DType::kFloat64);
  check.expect_near(kResult, call.out, expected, {slack, slack * call.start.real()});
}

void check_random(Backend& device, const family::Random& call) {
  const CrossCheck check(device, "a random draw");
  const Draw& draw = call.draw;
  const Tensor expected = room_for(call.out);
  cpu().run(family::Random{expected, draw});
  device.run(call);
  // Both sides draw in float64, and round once.
  const double slack = kFormulaRoundings * epsilon_of(DType::kFloat64);
  check.expect_near(
      kResult, call.out, expected,
      {slack, slack * std::abs(draw.first.real()) + slack * std::abs(draw.second.real())});
}

void check_map(Backend& device, const family::Map& call) {
  const bool is_value = call.formula.part == math::kValuePart;
  CrossCheck check(device, text(is_value ? "the formula " : "the derivative ",
                                math::kPointwise.rules[call.formula.op].name));
  const Tensor expected = room_for(call.out);
  family::Map on_cpu{call.formula, call.compute, expected, call.inputs};
  std::vector<Tensor> mirrors(call.inputs.size());
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs[i].tensor == nullptr) continue;
    mirrors[i] = check.input(is_value || i > 0 ? "operand" : "grad", *call.inputs[i].tensor);
    on_cpu.inputs[i].tensor = &mirrors[i];
  }
  cpu().run(on_cpu);
  device.run(call);
  check.expect_near(kResult, call.out, expected,
                    of_formula(call.formula, call.compute, on_cpu.inputs[0]));
}

void check_update(Backend& device, const family::Update& call) {
  CrossCheck check(device, "an update");
  std::vector<Tensor> before{check.input("weight", call.weight)};
  for (const Tensor& tensor : call.state) before.push_back(mirror(tensor));
  const Tensor grad = check.input("grad", call.grad);
  if (call.skip.defined() && *mirror(call.skip).data<bool>()) {
    device.run(call);
    return check.expect_equal("the weight", call.weight, before[0]);
  }
  const std::vector<Tensor> expected = updated(call.kind, call.settings, before, grad);
  // The gradient can cancel the decay or a state. Nudging it shows how far that magnifies rounding.
  const double slack = kArithmeticRoundings * epsilon_of(call.compute_dtype());
  math::UpdateSettings nudged_settings = call.settings;
  nudged_settings.rescale *= 1 + slack;
  nudged_settings.clip *= 1 + slack;
  const std::vector<Tensor> after_nudge = updated(call.kind, nudged_settings, before, grad);

  device.run(call);
  for (int i = 0; i < std::ssize(before); ++i) {
    check.expect_near(i == 0 ? "the weight" : "the optimiser's state",
                      i == 0 ? call.weight : call.state[i - 1], expected[i],
                      {slack, Sizes(before[i]) * slack + distance(after_nudge[i], expected[i])});
  }
}

Tensor check_overflow(Backend& device, const family::FindOverflow& call) {
  const CrossCheck check(device, text("the search of ", call.gradients.size(), " gradients"));
  bool overflowed = false;
  for (const Tensor& gradient : call.gradients) {
    const Sizes sizes(mirror(gradient));
    for (const double size : std::span(sizes.tensor().data<double>(), gradient.size())) {
      overflowed = overflowed || !std::isfinite(size);
    }
  }
  Tensor found = device.run(call);
  check.expect_equal(kResult, found, full({}, overflowed ? 1 : 0, DType::kBool, cpu()));
  return found;
}

Tensor check_reduce(Backend& device, const family::Reduce& call) {
  CrossCheck check(device, "a reduction");
  const Tensor x = widened(check.input("x", call.x));
  const Tensor expected = cpu().run(family::Reduce{call.reduction, x, call.axes});
  Tensor y = device.run(call);
  const int64_t count = x.size() / y.size();
  if (call.reduction == Reduction::kSum) {
    check.expect_near(kResult, y, expected,
                      of_sums(y.dtype, count, Sizes(x).reduced(Reduction::kSum, call.axes)));
  } else if (call.reduction == Reduction::kProduct) {
    check.expect_near(kResult, y, expected, of_factors(y.dtype, count, x, call.axes));
  } else {
    check.expect_equal(kResult, y, expected);
  }
  return y;
}

Tensor check_arg_reduce(Backend& device, const family::ArgReduce& call) {
  CrossCheck check(device, "a search");
  const Tensor expected =
      cpu().run(family::ArgReduce{call.reduction, check.input("x", call.x), call.axis});
  Tensor y = device.run(call);
  check.expect_equal(kResult, y, expected);
  return y;
}

Sorted check_sort(Backend& device, const family::Sort& call) {
  CrossCheck check(device, "a sort");
  const Sorted expected =
      cpu().run(family::Sort{check.input("x", call.keys), call.axis, call.descending, call.dtype});
  Sorted sorted = device.run(call);
  check.expect_equal("the keys", sorted.keys, expected.keys);
  check.expect_equal("the order", sorted.order, expected.order);
  return sorted;
}

Tensor check_scan(Backend& device, const family::Scan& call) {
  CrossCheck check(device, "a scan");
  const Tensor x = check.input("x", call.x);
  const Tensor expected =
      cpu().run(family::Scan{call.reduction, x, call.axis, widened(call.dtype)});
  Tensor y = device.run(call);
  const int64_t length = x.shape[call.axis];
  if (call.reduction == Reduction::kSum) {
    const Sizes totals(cpu().run(family::Scan{Reduction::kSum, magnitudes(x), call.axis}));
    check.expect_near(kResult, y, expected, of_sums(y.dtype, length, totals));
  } else if (call.reduction == Reduction::kProduct) {
    check.expect_near(kResult, y, expected, of_factors(y.dtype, length, x, 1U << call.axis));
  } else {
    check.expect_equal(kResult, y, expected);
  }
  return y;
}

void check_suppress(Backend& device, const family::Suppress& call) {
  CrossCheck check(device, "a suppression");
  const Tensor expected = check.input("groups", call.groups);
  cpu().run(family::Suppress{expected, check.input("boxes", call.boxes), call.threshold});
  device.run(call);
  check.expect_equal(kResult, call.groups, expected);
}

// The CPU goes first, and so refuses a bad index at once.
Tensor check_resolve_indices(Backend& device, const family::ResolveIndices& call) {
  CrossCheck check(device, "the checking");
  const Tensor expected = cpu().run(family::ResolveIndices{check.input("indices", call.indices),
                                                           call.lowest, call.size, call.op});
  Tensor resolved = device.run(call);
  check.expect_equal(kResult, resolved, expected);
  return resolved;
}

void check_gather(Backend& device, const family::Gather& call) {
  CrossCheck check(device, "a gather");
  const Tensor source = check.input("x", call.from);
  const Tensor expected = room_for(call.out);
  cpu().run(family::Gather{expected, source, check.input("indices", call.indices), call.axis});
  device.run(call);
  check.expect_equal(kResult, call.out, expected);
}

void check_scatter(Backend& device, const family::Scatter& call) {
  CrossCheck check(device, "a scatter");
  const Tensor before = check.input("x", call.to);
  const Tensor places = check.input("indices", call.indices);
  const Tensor terms = check.input("values", call.values);
  const Tensor expected = clone(before);
  cpu().run(family::Scatter{expected, places, terms, call.axis, call.add});
  device.run(call);
  if (!call.add) return check.expect_equal(kResult, call.to, expected);
  const Sizes total(before);
  cpu().run(family::Scatter{total.tensor(), places, magnitudes(terms), call.axis, true});
  check.expect_near(kResult, call.to, expected,
                    of_sums(before.dtype, terms.shape[call.axis], total));
}

const OwnCheck kUploadCheck(check_upload);
const OwnCheck kReceiveCheck(check_receive);
const OwnCheck kCopyCheck(check_copy);
const OwnCheck kFillCheck(check_fill);
const OwnCheck kSequenceCheck(check_sequence);
const OwnCheck kRandomCheck(check_random);
const OwnCheck kMapCheck(check_map);
const OwnCheck kUpdateCheck(check_update);
const OwnCheck kOverflowCheck(check_overflow);
const OwnCheck kReduceCheck(check_reduce);
const OwnCheck kArgReduceCheck(check_arg_reduce);
const OwnCheck kSortCheck(check_sort);
const OwnCheck kScanCheck(check_scan);
const OwnCheck kSuppressCheck(check_suppress);
const OwnCheck kResolveIndicesCheck(check_resolve_indices);
const OwnCheck kGatherCheck(check_gather);
const OwnCheck kScatterCheck(check_scatter);

}  // namespace
}  // namespace tn::verify
