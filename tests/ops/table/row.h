// One op's row in the table. docs/testing.md lists the checks that a row drives.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "ops/table/arguments.h"

namespace tenon::test {

/// What a call should do.
struct Outcome {
  Outcome() = default;
  Outcome(Tensor result) { results.push_back(std::move(result)); }  // NOLINT(google-explicit-*)

  std::vector<Tensor> results;
  /// The new value of each argument that the op writes, by position.
  std::vector<std::pair<size_t, Tensor>> written;
  /// How many times the error of direct sums the documentation allows this call's gradients.
  double gradient_gain = 1;
};

/// Plain float64 loops, which round nothing, so that they can be differenced.
using Reference = std::function<Outcome(const Arguments&)>;
/// The gradient of each differentiable array, in order, given that of the one result.
using GradientReference = std::vector<Tensor> (*)(const Arguments&, const Tensor& seed);

/// A call that must fail with TN_ERROR_ARGUMENT, and what its message must hold besides the op.
struct Refusal {
  Call call;
  std::vector<std::string> fragments;
};

/// The dtypes that an op takes. It must refuse the others.
enum class Takes { kAnyDtype, kNumbers, kFloats, kIntegersAndBool };

struct Row {
  const char* op;
  Reference reference;
  /// Small calls, tried in every dtype and layout. The first is also tried in the refused dtypes.
  std::vector<Call> examples;
  /// Large or oddly shaped calls that reach the tails, blocks and threads of the kernels.
  std::vector<Call> stress{};
  std::vector<Refusal> refusals{};
  /// The tolerance of results: see difference().
  double ulps = 0;
  Takes takes = Takes::kAnyDtype;
  bool differentiable = true;
  /// Whether arrays of different dtypes may meet.
  bool promotes = false;
  /// Planted in the first array of each example, one at a time.
  Values planted = {kNaN, kInfinity, -kInfinity};
  /// Lets the stress calls compare every element of a gradient, which differences are too slow for.
  GradientReference gradients = nullptr;
  /// Whether equal elements in the first array rule out the gradient check. The middle one of three
  /// is at a kink that no difference shows.
  bool ranks_elements = false;
  /// Whether to try complex64 too, with imaginary parts of 0.
  bool moves_complex = false;
  /// Whether the first array is given as pairs along its last axis, and passed as complex64.
  bool complex_input = false;
  /// Whether the reference gives the complex64 result as such pairs.
  bool complex_result = false;
  /// Picks out the calls that have no second derivative, and must say so.
  bool (*differentiable_once)(const Arguments&) = nullptr;
  /// Whether cuDNN may serve the op. It does not promise which results a NaN or an infinity
  /// reaches, so the planted values are tried without it.
  bool uses_cudnn = false;
};

using Rows = std::vector<Row>;

/// Runs every check of a row on every target, and returns the failures.
std::vector<std::string> check_row(const Row& row);

}  // namespace tenon::test
