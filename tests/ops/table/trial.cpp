#include "ops/table/trial.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "ops/table/second_derivatives.h"

namespace tenon::test {
namespace {

void expect(bool condition, const char* complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

void expect_no(const std::string& complaint, const std::string& subject) {
  if (!complaint.empty()) throw std::runtime_error(subject + " " + complaint);
}

std::string name_of(Slot slot) { return "argument " + std::to_string(slot.argument); }

/// Whether every value is far enough from overflow and underflow to be differenced.
bool is_moderate(const Tensor& tensor, double bound) {
  bool moderate = true;
  for (const double value : tensor.values) moderate = moderate && std::fabs(value) <= bound;
  return moderate;
}

/// Calls the row's op. References know a complex array as pairs, so this converts to and fro.
std::vector<Array> results_of(const Row& row, Invocation& invocation, int count, uint32_t flags) {
  Args args = invocation.args();
  Array numbers;
  if (row.complex_input) {
    const Array pairs = call("astype", {args[0], tn_arg_dtype(TN_FLOAT32)}, flags);
    numbers = call("view_as_complex", {pairs}, flags);
    args[0] = numbers;
  }
  std::vector<Array> results = call_many(row.op, args, count, flags);
  if (row.complex_result) results[0] = call("view_as_real", {results[0]}, flags);
  return results;
}

/// The sum of the products of each array with its weights, unless those are null.
Array weighted_sum(const std::vector<Array>& arrays, const std::vector<Array>& weights) {
  Array total;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (weights[i].handle() == 0) continue;
    Array term = record("sum", {record("multiply", {arrays[i], weights[i]})});
    total = total.handle() == 0 ? std::move(term) : record("add", {total, term});
  }
  return total;
}

/// `values` holds no NaN.
bool has_ties(Values values) {
  std::sort(values.begin(), values.end());
  return std::adjacent_find(values.begin(), values.end()) != values.end();
}

}  // namespace

Trial::Trial(const Row& row, Arguments arguments, Random& random)
    : row_(row),
      arguments_(std::move(arguments)),
      random_(random),
      expected_(row.reference(arguments_)) {}

void Trial::check_values(Layout layout, tn_device device) {
  Invocation invocation(arguments_, layout, device, random_);
  const std::vector<Array> results = results_of(row_, invocation, n_results(), 0);
  for (size_t i = 0; i < results.size(); ++i) {
    expect(results[i].info().device == device, "a result is on the wrong device");
    expect(results[i].info().flags == 0, "an unrecorded result has flags");
    expect_no(difference(results[i].read(), expected_.results[i], row_.ulps),
              "result " + std::to_string(i));
  }
  check_arguments(invocation);
}

void Trial::check_arguments(Invocation& invocation, std::optional<Slot> except) const {
  for (const Slot slot : array_slots(arguments_)) {
    if (except && except->argument == slot.argument) continue;
    const Tensor* expected = &tensor_at(arguments_, slot);
    double ulps = 0;
    for (const auto& [position, value] : expected_.written) {
      if (position != slot.argument) continue;
      const tn_param_info param = describe_param(find_op(row_.op), static_cast<int>(position));
      expect((param.flags & TN_PARAM_WRITTEN) != 0, "a written argument lacks TN_PARAM_WRITTEN");
      expected = &value;
      ulps = row_.ulps;
    }
    expect_no(difference(invocation.array(slot).read(), *expected, ulps),
              "afterwards, " + name_of(slot));
  }
}

std::optional<Slot> Trial::in_place_slot() const {
  if (row_.complex_input || row_.complex_result) return {};
  const std::vector<Slot> slots = array_slots(arguments_);
  if (slots.empty() || describe(find_op(row_.op)).n_results != 1) return {};
  if (arguments_.items[slots[0].argument].kind != TN_KIND_ARRAY) return {};
  const auto first = static_cast<int>(slots[0].argument);
  if ((describe_param(find_op(row_.op), first).flags & TN_PARAM_WRITTEN) != 0) return {};
  return slots[0];
}

bool Trial::result_fits(Slot slot) const {
  const Tensor& target = tensor_at(arguments_, slot);
  const Tensor& result = expected_.results[0];
  return result.shape == target.shape && category_of(result.dtype) <= category_of(target.dtype);
}

void Trial::check_in_place(Layout layout, tn_device device) {
  const std::optional<Slot> slot = in_place_slot();
  if (!slot) return;
  const Tensor& before = tensor_at(arguments_, *slot);
  Invocation invocation(arguments_, layout, device, random_);
  const Array& target = invocation.array(*slot);
  if (!result_fits(*slot)) {
    const tn_status status = attempt(row_.op, invocation.args(), TN_IN_PLACE, 0);
    expect_no(unlike_failure(status, TN_ERROR_ARGUMENT, {row_.op}), "a result that does not fit:");
    for (const Slot each : array_slots(arguments_)) {
      expect_no(difference(invocation.array(each).read(), tensor_at(arguments_, each)),
                "after the refusal, " + name_of(each));
    }
    return;
  }

  // Shared and unshared storage take different paths.
  const Array earlier_copy = random_.one_in(2) ? call("copy", {target}) : Array();
  in_place(row_.op, invocation.args());
  if (expected_.results[0].dtype == before.dtype) {
    expect_no(difference(target.read(), expected_.results[0], row_.ulps), "the target");
  } else {
    // check_values() vouches for this result; what is left to check is the cast.
    Invocation plain(arguments_, layout, device, random_);
    const Tensor result = call(row_.op, plain.args()).read();
    Tensor stored = cast(result, before.dtype);
    stored.magnitudes = expected_.results[0].magnitudes;
    expect_no(difference(target.read(), stored, row_.ulps), "the target");
  }
  check_arguments(invocation, slot);
  if (earlier_copy.handle() != 0) {
    expect_no(difference(earlier_copy.read(), before), "an earlier copy of the target");
  }
}

bool Trial::has_gradients() const {
  if (!row_.differentiable || differentiable_slots(arguments_, expected_).empty()) return false;
  bool smooth = is_floating(expected_.results.at(0).dtype);
  for (const Slot slot : array_slots(arguments_)) {
    const Tensor& input = tensor_at(arguments_, slot);
    smooth = smooth && (!is_floating(input.dtype) || is_moderate(input, 256));
  }
  for (const Tensor& result : expected_.results) {
    smooth = smooth && (!is_floating(result.dtype) || is_moderate(result, 1e4));
  }
  return smooth && !(row_.ranks_elements && has_ties(arguments_.tensor(0).values));
}

const ExpectedGradients& Trial::gradients() {
  if (!gradients_) return gradients_.emplace(row_, arguments_, expected_, random_);
  return *gradients_;
}

void Trial::check_nothing_recorded(Layout layout, tn_device device) {
  Invocation invocation(arguments_, layout, device, random_);
  for (const Slot slot : differentiable_slots(arguments_, expected_)) {
    invocation.array(slot).require_grad();
  }
  for (const Array& result : results_of(row_, invocation, n_results(), TN_RECORD)) {
    expect(!result.recorded(), "a result with no gradient was recorded");
  }
}

void Trial::backward(const std::vector<Array>& results, Layout layout, tn_device device) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!is_floating(expected_.results[i].dtype)) continue;
    const Array seed = upload(gradients().seeds()[i], layout, device, random_);
    const uint32_t flags = i + 1 < results.size() ? TN_KEEP_GRAPH : 0;
    ok(tn_backward(results[i].handle(), seed.handle(), i == 0 ? TN_GRAD_REPLACE : TN_GRAD_ADD,
                   flags));
    expect_no(difference(seed.read(), gradients().seeds()[i]), "afterwards, the seed");
  }
}

void Trial::check_gradients(Layout layout, tn_device device) {
  if (!expected_.results.empty() && expected_.results[0].dtype == TN_COMPLEX64) return;
  if (!row_.differentiable || !is_floating(expected_.results.at(0).dtype)) {
    return check_nothing_recorded(layout, device);
  }
  if (!has_gradients()) return;
  const std::vector<Slot>& slots = gradients().slots();

  // Mixed layouts also ask for one gradient alone, as an op may save less for it.
  const size_t only = random_.index(slots.size());
  const auto wanted = [&](size_t input) { return layout != Layout::kMixed || input == only; };
  Invocation invocation(arguments_, layout, device, random_);
  std::vector<Array> leaves;
  for (size_t input = 0; input < slots.size(); ++input) {
    leaves.push_back(invocation.array(slots[input]).share());
    if (wanted(input)) leaves.back().require_grad();
  }

  // Half of the calls that can be made in place are.
  const std::optional<Slot> slot = in_place_slot();
  std::vector<Array> results;
  if (slot && result_fits(*slot) && random_.one_in(2) &&
      tensor_at(arguments_, *slot).dtype == expected_.results[0].dtype) {
    Array& target = invocation.array(*slot);
    target = record("copy", {target});
    in_place(row_.op, invocation.args(), TN_RECORD);
    results.push_back(target.share());
  } else {
    results = results_of(row_, invocation, n_results(), TN_RECORD);
  }

  // An input may have no effect, like a condition. Unreached gradients are compared as zeros.
  if (results[0].recorded()) backward(results, layout, device);
  for (size_t i = 0; i < results.size(); ++i) {
    expect_no(difference(results[i].read(), expected_.results[i], row_.ulps), "a recorded result");
  }
  for (size_t input = 0; input < slots.size(); ++input) {
    if (!wanted(input)) continue;
    expect_no(gradients().mismatch(input, leaves[input].grad().read()),
              "the gradient of " + name_of(slots[input]));
  }
}

int64_t Trial::check_second_derivatives(tn_device device) {
  if (!has_gradients() || gradients().seeds()[0].size() == 0) return 0;
  const SecondDerivatives expected(row_, arguments_, gradients(), random_);
  Invocation invocation(arguments_, Layout::kMixed, device, random_);
  Handles inputs;
  std::vector<Array> direction;
  for (const Slot slot : gradients().slots()) {
    invocation.array(slot).require_grad();
    direction.emplace_back(expected.direction()[inputs.size()], device);
    inputs.push_back(invocation.array(slot).handle());
  }
  const std::vector<Array> results = results_of(row_, invocation, n_results(), TN_RECORD);
  if (!results[0].recorded()) return 0;
  const auto upload_seeds = [&](const std::vector<Tensor>& tensors) {
    std::vector<Array> seeds(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!is_floating(expected_.results[i].dtype)) continue;
      seeds[i] = Array(tensors[i], device);
      seeds[i].require_grad();
    }
    return seeds;
  };
  const auto recorded_gradients = [&](const std::vector<Array>& seeds) {
    return test::gradients(weighted_sum(results, seeds), inputs, TN_RECORD_GRAD);
  };

  const std::vector<Array> first = recorded_gradients(upload_seeds(gradients().seeds()));
  for (size_t input = 0; input < inputs.size(); ++input) {
    expect_no(gradients().mismatch(input, first[input].read()),
              "the recorded gradient of " + name_of(gradients().slots()[input]));
  }

  const std::vector<Array> seeds = upload_seeds(expected.seeds());
  const Array along = weighted_sum(recorded_gradients(seeds), direction);
  const tn_status status = tn_backward(along.handle(), 0, TN_GRAD_REPLACE, 0);
  if (row_.differentiable_once != nullptr && row_.differentiable_once(arguments_) &&
      arguments_.size() > 0) {
    expect_no(unlike_failure(status, TN_ERROR_UNSUPPORTED, {row_.op, "second derivative"}),
              "a missing second derivative:");
    return expected.smooth_count();
  }
  ok(status);
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (seeds[i].handle() == 0) continue;
    expect_no(expected.seed_mismatch(i, seeds[i].grad().read()),
              "the second gradient of seed " + std::to_string(i));
  }
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Slot slot = gradients().slots()[input];
    expect_no(expected.input_mismatch(input, invocation.array(slot).grad().read()),
              "the second gradient of " + name_of(slot));
  }
  return expected.smooth_count();
}

void Trial::check_thread_counts(Layout layout) {
  const std::vector<Slot> leaves = has_gradients() ? gradients().slots() : std::vector<Slot>();
  const auto bits_with = [&](int threads) {
    ok(tn_cpu_set_threads(threads));
    Invocation invocation(arguments_, layout, TN_CPU, random_);
    for (const Slot slot : leaves) invocation.array(slot).require_grad();
    const std::vector<Array> results = results_of(row_, invocation, n_results(), TN_RECORD);
    if (!leaves.empty()) backward(results, layout, TN_CPU);
    ok(tn_cpu_set_threads(0));

    std::vector<Bytes> bits;
    bits.reserve(results.size() + leaves.size() + expected_.written.size());
    for (const Array& result : results) bits.push_back(result.bytes());
    for (const Slot slot : leaves) bits.push_back(invocation.array(slot).grad().bytes());
    for (const auto& written : expected_.written) {
      bits.push_back(invocation.array({written.first, 0}).bytes());
    }
    return bits;
  };
  const std::vector<Bytes> alone = bits_with(1);
  expect(bits_with(2) == alone, "2 threads give other bits than 1");
  expect(bits_with(4) == alone, "4 threads give other bits than 1");
}

}  // namespace tenon::test
