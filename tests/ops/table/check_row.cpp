// Decides which dtypes, values, layouts and targets each call of a row is tried with.
#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <utility>

#include "ops/table/row.h"
#include "ops/table/trial.h"

namespace tenon::test {
namespace {

using Layouts = std::initializer_list<Layout>;
constexpr Layouts kEveryLayout = {Layout::kRowMajor, Layout::kChannelsLast, Layout::kTransposed,
                                  Layout::kFlipped,  Layout::kCropped,      Layout::kStepped,
                                  Layout::kMixed};

constexpr std::pair<tn_dtype, tn_dtype> kMixedDtypes[] = {
    {TN_FLOAT32, TN_FLOAT64}, {TN_FLOAT32, TN_FLOAT16}, {TN_BFLOAT16, TN_FLOAT16},
    {TN_INT32, TN_FLOAT32},   {TN_FLOAT64, TN_UINT8},   {TN_UINT8, TN_INT8},
    {TN_INT64, TN_BOOL}};

constexpr int kExamplesPerRareDtype = 4;
/// Each check of second derivatives runs the reference some dozens of times.
constexpr int64_t kMostElementsDifferencedTwice = 4000;

/// TENON_TEST_LAYOUT_STEP=3 tries every third layout, in turn, for a target that is slow.
size_t layout_step() {
  static const char* const step = std::getenv("TENON_TEST_LAYOUT_STEP");
  return step != nullptr ? std::max(1, std::atoi(step)) : 1;
}

/// Turns cuDNN off while it lives, if asked to.
class CudnnPause {
 public:
  explicit CudnnPause(bool pauses) {
    ok(tn_switch_get("cudnn", &was_on_));
    if (pauses) ok(tn_switch_set("cudnn", 0));
  }
  CudnnPause(const CudnnPause&) = delete;
  ~CudnnPause() { tn_switch_set("cudnn", was_on_); }

 private:
  int32_t was_on_ = 0;
};

class RowChecker {
 public:
  explicit RowChecker(const Row& row) : row_(row), random_(row.op) {}

  std::vector<std::string> run() {
    const std::string resources = resources_in_use();
    for (const Call& call : row_.examples) check_example(call);
    for (const Call& call : row_.stress) check_stress(call);
    for (const Refusal& refusal : row_.refusals) check_refusal(refusal, usual_dtype());
    for (const tn_dtype dtype : kAllDtypes) {
      if (!takes(dtype)) check_refusal({row_.examples.at(0), {tn_dtype_name(dtype)}}, dtype);
    }
    check_complex();
    if (row_.differentiable) check_second_derivatives();

    if (row_.examples.empty()) failures_.emplace_back("the row has no example");
    if (((describe(find_op(row_.op)).flags & TN_OP_DIFFERENTIABLE) != 0) != row_.differentiable) {
      failures_.emplace_back("TN_OP_DIFFERENTIABLE disagrees with the row");
    }
    if (row_.differentiable && smooth_majority_ <= 0) {
      failures_.emplace_back("too few results are smooth for the gradient check to mean anything");
    }
    if (resources_in_use() != resources) {
      failures_.push_back("leaked: " + resources + " became " + resources_in_use());
    }
    return failures_;
  }

 private:
  bool takes(tn_dtype dtype) const {
    if (row_.takes == Takes::kFloats) return is_floating(dtype);
    if (row_.takes == Takes::kIntegersAndBool) return !is_floating(dtype);
    return row_.takes == Takes::kAnyDtype || dtype != TN_BOOL;
  }
  tn_dtype usual_dtype() const { return takes(TN_FLOAT32) ? TN_FLOAT32 : TN_INT32; }
  tn_dtype widest_dtype() const { return takes(TN_FLOAT64) ? TN_FLOAT64 : TN_INT64; }

  void check_complex() {
    const Call& first = row_.examples.at(0);
    const bool is_taken = (describe(find_op(row_.op)).flags & TN_OP_TAKES_COMPLEX) != 0;
    if (!is_taken && has_tested_array(first)) check_refusal({first, {"complex64"}}, TN_COMPLEX64);
    if (!row_.moves_complex) return;
    for (const Call& call : row_.examples) {
      if (&call != &first && !random_.one_in(kExamplesPerRareDtype)) continue;
      check(draw(call, TN_COMPLEX64, TN_COMPLEX64, random_), {Layout::kRowMajor, Layout::kMixed});
    }
  }

  /// Every small call in float64, which shows the least error, and the first in two more dtypes.
  void check_second_derivatives() {
    int64_t shown = 0;
    const auto check_call = [&](const Call& call, tn_dtype dtype) {
      Arguments arguments = draw(call, dtype, dtype, random_);
      if (arguments.size() > kMostElementsDifferencedTwice) return;
      Trial trial(row_, std::move(arguments), random_);
      const Target& target = all_targets()[turn_++ % all_targets().size()];
      guard(trial.arguments(), "differentiated twice", target,
            [&] { shown += trial.check_second_derivatives(target.device); });
    };
    for (const Call& call : row_.examples) check_call(call, TN_FLOAT64);
    for (const Call& call : row_.stress) check_call(call, TN_FLOAT64);
    for (const tn_dtype dtype : {TN_FLOAT32, TN_FLOAT16}) check_call(row_.examples.at(0), dtype);
    if (shown == 0) failures_.emplace_back("no call has had its second derivatives checked");
  }

  void check_example(const Call& call) {
    for (const tn_dtype dtype : kRareDtypes) {
      if (!takes(dtype) || !random_.one_in(kExamplesPerRareDtype)) continue;
      Arguments arguments = draw(call, dtype, dtype, random_);
      if (dtype == TN_UINT64 && !suits_uint64(arguments)) continue;
      check(std::move(arguments), {Layout::kRowMajor, Layout::kMixed});
    }
    for (const tn_dtype dtype : kAllDtypes) {
      if (takes(dtype)) check(draw(call, dtype, dtype, random_), kEveryLayout);
    }
    if (!is_random(call)) return;
    for (const tn_dtype dtype : {usual_dtype(), widest_dtype()}) {
      check(with_repeats(draw(call, dtype, dtype, random_)), {Layout::kBroadcast});
      const CudnnPause pause(row_.uses_cudnn);
      for (const double value : row_.planted) {
        check(with_planted(draw(call, dtype, dtype, random_), value),
              {Layout::kRowMajor, Layout::kChannelsLast, Layout::kMixed});
      }
    }
    if (!row_.promotes || !has_arrays_to_mix(call)) return;
    for (const auto& [first, second] : kMixedDtypes) {
      if (!takes(first) || !takes(second)) continue;
      check(draw(call, first, second, random_), {Layout::kRowMajor, Layout::kMixed});
    }
  }

  void check_stress(const Call& call) {
    Trial trial(row_, draw(call, usual_dtype(), usual_dtype(), random_), random_);
    // The layouts go round, so that each call meets all three and so does each target.
    const Layout layouts[] = {Layout::kChannelsLast, Layout::kRowMajor, Layout::kMixed};
    const std::vector<Target>& targets = all_targets();
    for (size_t i = 0; i < targets.size() || i < std::size(layouts); ++i) {
      check(trial, layouts[(i + turn_) % std::size(layouts)], targets[i % targets.size()]);
    }
    const Layout layout = layouts[turn_++ % 2];
    if (targets[0].device == TN_CPU) {
      guard(trial.arguments(), name_of(layout), targets[0],
            [&] { trial.check_thread_counts(layout); });
    }

    tn_dtype other = random_.pick(kAllDtypes);
    if (other == usual_dtype() || !takes(other)) other = widest_dtype();
    Trial rarer(row_, draw(call, other, other, random_), random_);
    check(rarer, layouts[random_.index(std::size(layouts))], targets[turn_ % targets.size()]);
  }

  void check_refusal(const Refusal& refusal, tn_dtype dtype) {
    const Arguments arguments = draw(refusal.call, dtype, dtype, random_);
    std::vector<std::string> fragments = refusal.fragments;
    fragments.push_back(row_.op + std::string(": "));
    int n_results = describe(find_op(row_.op)).n_results;
    if (n_results == TN_VARIADIC) n_results = 2;
    for (const Target& target : all_targets()) {
      guard(arguments, "refusal", target, [&] {
        Invocation invocation(arguments, Layout::kRowMajor, target.device, random_);
        tn_status status = attempt(row_.op, invocation.args(), 0, n_results);
        // A GPU finds a bad index while it works.
        if (status == TN_OK) status = tn_device_synchronize(target.device);
        const std::string complaint = unlike_failure(status, TN_ERROR_ARGUMENT, fragments);
        if (!complaint.empty()) throw std::runtime_error(complaint);
      });
    }
  }

  void check(Arguments arguments, Layouts layouts) {
    Trial trial(row_, std::move(arguments), random_);
    bool passed = true;
    for (const Target& target : all_targets()) {
      for (const Layout layout : layouts) {
        if (layouts_met_++ % layout_step() != 0 && layouts.size() > 1) continue;
        passed = passed && check(trial, layout, target);
      }
    }
    smooth_majority_ += trial.smooth_majority();
  }

  bool check(Trial& trial, Layout layout, const Target& target) {
    const std::string setting = name_of(layout);
    const Arguments& arguments = trial.arguments();
    return guard(arguments, setting, target, [&] { trial.check_values(layout, target.device); }) &&
           guard(arguments, setting + ", in place", target,
                 [&] { trial.check_in_place(layout, target.device); }) &&
           guard(arguments, setting + ", recorded", target,
                 [&] { trial.check_gradients(layout, target.device); });
  }

  bool guard(const Arguments& arguments, const std::string& setting, const Target& target,
             const std::function<void()>& body) {
    try {
      target.select();
      body();
      return true;
    } catch (const std::exception& failure) {
      failures_.push_back(row_.op + ("(" + arguments.to_text() + ") on " + target.name + ", " +
                                     setting + ": " + failure.what()));
      return false;
    }
  }

  /// A negative number wraps to one that the float64 references cannot hold. The API's tests have
  /// the upper half of uint64.
  bool suits_uint64(const Arguments& arguments) const {
    bool suits = true;
    const auto look_at = [&](const Tensor& tensor) {
      if (tensor.dtype != TN_UINT64) return;
      for (const double value : tensor.values) suits = suits && value >= 0 && value < 0x1p53;
    };
    for (const Slot slot : array_slots(arguments)) look_at(tensor_at(arguments, slot));
    for (const Tensor& result : row_.reference(arguments).results) look_at(result);
    return suits;
  }

  static bool has_tested_array(const Call& call) {
    for (const Argument& argument : call) {
      for (const Recipe& recipe : argument.recipes) {
        if (recipe.dtype == kTestedDtype) return true;
      }
    }
    return false;
  }

  /// Whether the first array is drawn at random, and so may be altered.
  static bool is_random(const Call& call) {
    for (const Argument& argument : call) {
      if (!argument.recipes.empty()) return argument.recipes[0].fill == Recipe::Fill::kRandom;
    }
    return false;
  }

  /// Rank 0 is left out: such an array may be rounded to a narrower dtype, which no reference does.
  static bool has_arrays_to_mix(const Call& call) {
    int count = 0;
    for (const Argument& argument : call) {
      for (const Recipe& recipe : argument.recipes) {
        if (recipe.shape.empty()) return false;
        count += recipe.dtype == kTestedDtype ? 1 : 0;
      }
    }
    return count > 1;
  }

  Arguments with_repeats(Arguments arguments) {
    for (Argument& argument : arguments.items) {
      for (Tensor& tensor : argument.tensors) {
        if (tensor.rank() > 0) tensor = repeat_along(tensor, random_.index(tensor.shape.size()));
      }
    }
    return arguments;
  }

  Arguments with_planted(Arguments arguments, double value) {
    const Slot slot = array_slots(arguments).at(0);
    Tensor& tensor = arguments.items[slot.argument].tensors[slot.item];
    if (tensor.size() > 0 && is_floating(tensor.dtype)) {
      tensor.values[random_.index(tensor.values.size())] = value;
    }
    return arguments;
  }

  const Row& row_;
  Random random_;
  std::vector<std::string> failures_;
  size_t turn_ = random_.index(6);
  size_t layouts_met_ = 0;
  int64_t smooth_majority_ = 0;
};

}  // namespace

std::vector<std::string> check_row(const Row& row) { return RowChecker(row).run(); }

}  // namespace tenon::test
