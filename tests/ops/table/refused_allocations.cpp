#include "ops/table/refused_allocations.h"

#include <stdexcept>

#include "ops/table/invocation.h"
#include "support/dtypes.h"

namespace tenon::test {
namespace {

/// All that a call could change. Bytes in use are not among them: a refused call may have packed a
/// weight, or moved an array that it was to write into storage of its own.
struct Belongings {
  std::vector<Bytes> arrays;
  std::vector<uint64_t> positions;
  int64_t handles = live_handles();

  bool operator==(const Belongings&) const = default;
};

Belongings belongings_of(const Arguments& arguments, Invocation& invocation, const Args& args) {
  Belongings all;
  for (const Slot slot : array_slots(arguments)) {
    all.arrays.push_back(invocation.array(slot).bytes());
  }
  Handles generators{TN_DEFAULT_GENERATOR};
  for (const Arg& arg : args) {
    if (arg.raw().kind == TN_KIND_GENERATOR) generators.push_back(arg.raw().value.handle);
  }
  for (const tn_generator generator : generators) {
    uint64_t seed = 0;
    ok(tn_generator_state(generator, &seed, &all.positions.emplace_back()));
  }
  return all;
}

/// Returns how many allocations the call makes, if it is valid.
int64_t refuse_in_turn(const Row& row, const Arguments& arguments, Layout layout, uint32_t flags,
                       Random& random) {
  const int n_results =
      flags == TN_IN_PLACE ? 0 : static_cast<int>(row.reference(arguments).results.size());
  Invocation invocation(arguments, layout, TN_CPU, random);
  Args args = invocation.args();
  Array numbers;
  if (row.complex_input) {
    numbers = call("view_as_complex", {call("astype", {args[0], tn_arg_dtype(TN_FLOAT32)})});
    args[0] = numbers;
  }
  for (const Slot slot : array_slots(arguments)) {
    if (flags == TN_RECORD && is_floating(tensor_at(arguments, slot).dtype))
      invocation.array(slot).require_grad();
  }
  const Belongings before = belongings_of(arguments, invocation, args);
  for (int64_t refused = 1;; ++refused) {
    ok(tn_memory_set_limit(TN_CPU, refused));
    const tn_status status = attempt(row.op, args, flags, n_results);
    const std::string message = tn_last_error();
    ok(tn_memory_set_limit(TN_CPU, 0));
    // Not every result fits in place, and not every array that needs a gradient may be passed.
    if (status == TN_OK || (status == TN_ERROR_ARGUMENT && flags != 0)) return refused - 1;
    const std::string place = "at allocation " + std::to_string(refused) + ", ";
    if (status != TN_ERROR_OUT_OF_MEMORY) throw std::runtime_error(place + message);
    if (belongings_of(arguments, invocation, args) != before)
      throw std::runtime_error(place + "the refused call changed something");
  }
}

}  // namespace

RefusalReport refuse_each_allocation(const Row& row) {
  Random random(row.op);
  RefusalReport report;
  std::vector<tn_dtype> dtypes{TN_INT32};
  if (row.takes != Takes::kIntegersAndBool) dtypes = {TN_FLOAT32, TN_FLOAT16};
  for (const Call& example : row.examples) {
    for (const tn_dtype dtype : dtypes) {
      const Arguments arguments = draw(example, dtype, dtype, random);
      for (const uint32_t flags : {0U, uint32_t{TN_RECORD}, uint32_t{TN_IN_PLACE}}) {
        for (const Layout layout : {Layout::kRowMajor, Layout::kMixed}) {
          try {
            report.refusals += refuse_in_turn(row, arguments, layout, flags, random);
          } catch (const std::runtime_error& failure) {
            report.failures.push_back(row.op + ("(" + arguments.to_text() + ") with flags " +
                                                std::to_string(flags) + ": " + failure.what()));
          }
        }
      }
    }
  }
  return report;
}

}  // namespace tenon::test
