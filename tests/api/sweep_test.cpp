// Calls every op with random, mostly wrong arguments. It may refuse them, but nothing worse.
#include <algorithm>
#include <map>

#include "ops/rows/families.h"
#include "ops/table/invocation.h"
#include "support/checks.h"
#include "support/layouts.h"

namespace tenon::test {
namespace {

constexpr int kCallsPerOp = 1500;
constexpr int64_t kMemoryLimit = 8 << 20;
constexpr int64_t kLargestResultRead = 1 << 16;

class RandomCall {
 public:
  RandomCall(tn_op op, Random& random) : random_(random), shape_(any_shape()), dtype_(any_dtype()) {
    const int n_params = describe(op).n_params;
    for (int i = 0; i < n_params; ++i) {
      const tn_param_info param = describe_param(op, i);
      text += std::string(i > 0 ? ", " : "") + param.name + "=";
      tn_kind kind = param.kind;
      if (param.default_value != nullptr && random.one_in(2)) kind = TN_KIND_NONE;
      if (random.one_in(40)) kind = static_cast<tn_kind>(random.integer(0, TN_KIND_OPERAND));
      args.push_back(any_argument(kind));
    }
  }

  Args args;
  std::string text;

 private:
  Shape any_shape() {
    Shape shape(random_.integer(0, 5));
    for (int64_t& extent : shape) extent = random_.pick({0, 1, 1, 1, 2, 2, 2, 3, 3, 4});
    return shape;
  }

  tn_dtype any_dtype() {
    if (random_.one_in(12)) return TN_COMPLEX64;
    return random_.one_in(2) ? TN_FLOAT32 : random_.pick(kAllDtypes);
  }

  int64_t any_integer() {
    if (!random_.one_in(8)) return random_.pick({-2, -1, 0, 0, 1, 1, 1, 2, 2, 3, 4});
    return random_.pick<int64_t>({INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX / 2, INT32_MAX,
                                  INT32_MIN, int64_t{1} << 32, int64_t{1} << 62, 1000});
  }

  double any_real() {
    if (!random_.one_in(8)) return random_.pick({0.0, 0.0, 1.0, -1.0, 0.5, 2.0});
    return random_.pick({kNaN, kInfinity, -kInfinity, 1e300, -1e300, 1e-300, 0x1p63, -0x1p63});
  }

  /// Often of the same shape and dtype as the others, or one value a channel, to get past the
  /// checks.
  const Array& any_array() {
    Shape shape = shape_;
    if (random_.one_in(4)) shape = any_shape();
    if (random_.one_in(4) && !arrays_.empty() && shape_.size() > 1) shape = {shape_[1]};
    Tensor tensor = filled(random_.one_in(5) ? any_dtype() : dtype_, shape);
    const bool all_zero = random_.one_in(3);
    for (double& value : tensor.values) value = all_zero ? 0 : convert(tensor.dtype, any_real());
    Array array = upload(tensor, Layout::kMixed, TN_CPU, random_);
    if (tensor.size() == 0 && random_.one_in(4)) {
      // No elements, yet axes whose product is near overflow.
      shape[random_.index(shape.size())] = int64_t{1} << random_.pick({31, 58});
      if (std::count(shape.begin(), shape.end(), 0) > 0 && attempt("zeros", {shape}) == TN_OK) {
        array = call("zeros", {shape});
      }
    }
    if (is_floating(array.info().dtype) && random_.one_in(2)) array.require_grad();
    text += tn_dtype_name(array.info().dtype) + to_text(array.shape());
    return arrays_.emplace_back(std::move(array));
  }

  Arg any_argument(tn_kind kind) {
    if (kind == TN_KIND_OPERAND) kind = random_.one_in(3) ? TN_KIND_SCALAR : TN_KIND_ARRAY;
    if (kind == TN_KIND_SCALAR) kind = random_.pick({TN_KIND_INT, TN_KIND_FLOAT, TN_KIND_BOOL});
    switch (kind) {
      case TN_KIND_ARRAY:
        if (arrays_.empty() || !random_.one_in(10)) return any_array();
        text += "the first again";
        return arrays_[0];
      case TN_KIND_ARRAYS: {
        Handles handles(random_.integer(0, 3));
        for (tn_array& handle : handles) handle = any_array().handle();
        return handles;
      }
      case TN_KIND_INTS: {
        Ints list(random_.one_in(2)
                      ? 1
                      : random_.pick<size_t>({0, 2, 3, shape_.size(), TN_MAX_RANK + 1}));
        for (int64_t& value : list) value = any_integer();
        text += to_text(list);
        return list;
      }
      case TN_KIND_FLOAT: {
        const double value = any_real();
        text += to_text(value);
        return value;
      }
      case TN_KIND_DTYPE:
        return plain(kind, any_dtype());
      case TN_KIND_DEVICE:
        return plain(kind, random_.one_in(10) ? any_integer() : TN_CPU);
      case TN_KIND_GENERATOR:
        return plain(kind, random_.one_in(10) ? any_integer() : TN_DEFAULT_GENERATOR);
      case TN_KIND_STRING:
        return tn_arg_string("text");
      case TN_KIND_FLOATS:
      case TN_KIND_NONE:
        return plain(kind, 0);
      default:
        return plain(kind, any_integer());
    }
  }

  Arg plain(tn_kind kind, int64_t value) {
    text += kind == TN_KIND_NONE ? "none" : std::to_string(value);
    return tn_arg_of(kind, 0, value);
  }

  Random& random_;
  Shape shape_;
  tn_dtype dtype_;
  std::vector<Array> arrays_;
};

/// Makes the call, then reads and differentiates its results. Returns the first failure.
tn_status exercise(tn_op op, const Args& args, uint32_t flags) {
  std::vector<tn_arg> raw;
  for (const Arg& arg : args) raw.push_back(arg.raw());
  tn_array_info results[TN_MAX_RANK + 2];
  int32_t count = 0;
  tn_status status = invoke_described(op, flags, raw.data(), static_cast<int32_t>(raw.size()),
                                      results, std::size(results), &count);
  if (status != TN_OK) return status;
  for (int32_t i = 0; i < count; ++i) {
    const Array result(results[i].array);
    if (status != TN_OK || size_of(result.shape()) > kLargestResultRead) continue;
    Bytes bytes(size_of(result.shape()) * tn_dtype_size(results[i].dtype));
    status = tn_array_read(result.handle(), bytes.data(), std::ssize(bytes));
    if (status == TN_OK && result.recorded()) {
      status = tn_backward(result.handle(), 0, TN_GRAD_ADD, TN_KEEP_GRAPH);
    }
  }
  return status;
}

/// Chance alone never makes the arguments of some ops agree. This takes a call that is right, and
/// exchanges one of its arguments for that of `other`.
tn_status exercise_changed(tn_op op, const Call& right, const RandomCall& other, uint32_t flags,
                           Random& random) {
  const Arguments arguments = draw(right, TN_FLOAT32, TN_FLOAT32, random);
  Invocation invocation(arguments, Layout::kMixed, TN_CPU, random);
  for (const Slot slot : array_slots(arguments)) {
    if (is_floating(tensor_at(arguments, slot).dtype)) invocation.array(slot).require_grad();
  }
  Args args = invocation.args();
  args.resize(other.args.size(), tn_arg_none());
  const size_t changed = random.index(args.size());
  args[changed] = other.args[changed];
  return exercise(op, args, flags);
}

std::map<std::string, Call> first_examples() {
  std::map<std::string, Call> examples;
  for (const auto family : {images_rows, layers_rows, loss_rows, multibox_rows, recurrent_rows,
                            region_rows, update_rows}) {
    for (const Row& row : family()) examples[row.op] = row.examples.at(0);
  }
  return examples;
}

ENGINE_TEST("random arguments never crash an op", "[sweep]") {
  ok(tn_memory_set_limit(TN_CPU, kMemoryLimit));
  ok(tn_generator_seed(TN_DEFAULT_GENERATOR, suite_seed()));
  const std::map<std::string, Call> examples = first_examples();
  for (const tn_op op : all_ops()) {
    const std::string name = describe(op).name;
    Random random(name.c_str());
    const std::string resources = resources_in_use();
    int accepted = 0;
    for (int i = 0; i < kCallsPerOp; ++i) {
      const RandomCall call(op, random);
      const uint32_t flags =
          random.pick<uint32_t>({0, TN_RECORD, TN_RECORD, TN_IN_PLACE, TN_RECORD | TN_IN_PLACE});
      INFO(name + "(" + call.text + "), flags " + std::to_string(flags));
      const tn_status status = i % 4 == 0 && examples.contains(name)
                                   ? exercise_changed(op, examples.at(name), call, flags, random)
                                   : exercise(op, call.args, flags);
      accepted += status == TN_OK ? 1 : 0;
      if (status == TN_ERROR_INTERNAL) FAIL_CHECK(tn_last_error());
    }
    INFO(name);
    CHECK(accepted > 0);  // or the sweep never got past the checks
    CHECK(resources_in_use() == resources);
  }
}

}  // namespace
}  // namespace tenon::test
