// Reads the input as a sequence of C API calls. Any may be refused, but none may crash, report an
// internal error or leak. This builds the whole engine, so it runs only when it is named; the
// sanitizer tests feed it seeded random inputs instead.
// sources: capi/**/*.cpp src/**/*.cpp
// libraries: -lz
// options: -len_control=0 -max_len=512
// on request: yes
#include <tenon/tenon.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <limits>
#include <string_view>
#include <vector>

namespace {

constexpr int64_t kMemoryLimit = 1 << 20;
// A broadcast takes no memory, so the limit alone would not bound the time.
constexpr int64_t kMostElements = 4096;
constexpr int kMostCalls = 64;
constexpr int kDtypes = 15;  // one more than there are
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// With TENON_TEST_TARGETS=gpu, the arrays are on the first card.
tn_device device() {
  const char* targets = std::getenv("TENON_TEST_TARGETS");
  return targets != nullptr && std::string_view(targets) == "gpu" ? TN_GPU(0) : TN_CPU;
}

tn_status checked(tn_status status) {
  const bool is_fault = status == TN_ERROR_INTERNAL || status == TN_ERROR_DEVICE_FAILURE;
  if (is_fault || (status != TN_OK && *tn_last_error() == '\0')) {
    std::fprintf(stderr, "%s: %s\n", tn_status_name(status), tn_last_error());
    std::abort();
  }
  return status;
}

int64_t count_of(const tn_array_info& info) {
  uint64_t count = 1;
  for (int axis = 0; axis < info.rank; ++axis) count *= static_cast<uint64_t>(info.shape[axis]);
  return static_cast<int64_t>(count);
}

class Player {
 public:
  Player(const uint8_t* data, size_t size) : next_(data), end_(data + size) {}

  void play() {
    checked(tn_generator_seed(TN_DEFAULT_GENERATOR, 1));
    checked(tn_generator_create(1, &generator_));
    for (size_t i = 0; i < arrays_.size() / 2; ++i) create();
    for (int call = 0; call < kMostCalls && next_ != end_; ++call) step();
    // Some were freed on purpose.
    for (const tn_array array : arrays_) tn_array_free(array);
    tn_generator_free(generator_);
    int64_t live = 0;
    int64_t bytes = 0;
    checked(tn_array_live_count(&live));
    checked(tn_memory_stat(device(), TN_STAT_BYTES_IN_USE, &bytes));
    if (live == 0 && bytes == 0) return;
    std::fprintf(stderr, "%lld handles and %lld bytes leaked\n", static_cast<long long>(live),
                 static_cast<long long>(bytes));
    std::abort();
  }

 private:
  int below(int count) { return next_ == end_ ? 0 : *next_++ % count; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  int64_t integer() {
    if (below(8) != 7) return pick<int64_t>({1, 0, 2, -1, 3, 1, 4, -2, 5});
    return pick<int64_t>({INT64_MIN, INT64_MAX, INT32_MAX, INT32_MIN, int64_t{1} << 32, 17, 100});
  }

  double real() {
    return pick({1.0, 0.0, -1.0, 0.5, 2.0, 3.0, 0.1, 1e300, 1e-300, 0x1p63, kInfinity, -kInfinity,
                 std::numeric_limits<double>::quiet_NaN()});
  }

  tn_dtype dtype() { return below(2) == 0 ? TN_FLOAT32 : below(kDtypes); }
  tn_array array() { return arrays_[below(static_cast<int>(arrays_.size()))]; }

  void keep(tn_array made) {
    tn_array_info info;
    if (checked(tn_array_describe(made, &info)) != TN_OK) return;
    const bool is_small = std::all_of(info.shape, info.shape + info.rank,
                                      [](int64_t size) { return size <= kMostElements; });
    if (is_small && count_of(info) <= kMostElements)
      std::swap(made, arrays_[turn_++ % arrays_.size()]);
    tn_array_free(made);
  }

  void create() {
    std::vector<int64_t> shape(below(5));
    size_t count = 1;
    for (int64_t& size : shape) count *= size = pick<int64_t>({2, 1, 3, 4, 2, 1, 3, 0});
    std::vector<double> values(count, real());
    for (size_t i = 0; i < std::min<size_t>(count, 3); ++i) values[i] = real();
    tn_array wide = 0;
    checked(tn_array_create(TN_FLOAT64, shape.data(), static_cast<int32_t>(shape.size()),
                            values.data(), static_cast<int64_t>(count * sizeof(double)), device(),
                            &wide));
    const tn_arg args[] = {tn_arg_array(wide), tn_arg_dtype(dtype())};
    tn_array made = 0;
    checked(tn_call("astype", 0, args, 2, &made, 1));
    tn_array_free(wide);
    keep(made);
  }

  template <class T, class Draw>
  const std::vector<T>& list(std::deque<std::vector<T>>& owner, Draw draw) {
    std::vector<T>& values = owner.emplace_back(pick({1, 2, 1, 3, 0, 4}));
    std::generate(values.begin(), values.end(), draw);
    return values;
  }

  tn_arg argument(tn_kind kind) {
    if (kind == TN_KIND_OPERAND) kind = below(3) == 2 ? TN_KIND_SCALAR : TN_KIND_ARRAY;
    if (kind == TN_KIND_SCALAR) kind = pick<tn_kind>({TN_KIND_INT, TN_KIND_FLOAT, TN_KIND_BOOL});
    const auto length = [](const auto& values) { return static_cast<int32_t>(values.size()); };
    switch (kind) {
      case TN_KIND_ARRAY:
        return tn_arg_array(array());
      case TN_KIND_FLOAT:
        return tn_arg_float(real());
      case TN_KIND_INTS: {
        const auto& values = list(integers_, [&] { return integer(); });
        return tn_arg_ints(values.data(), length(values));
      }
      case TN_KIND_FLOATS: {
        const auto& values = list(reals_, [&] { return real(); });
        return tn_arg_floats(values.data(), length(values));
      }
      case TN_KIND_ARRAYS: {
        const auto& values = list(handles_, [&] { return array(); });
        return tn_arg_arrays(values.data(), length(values));
      }
      case TN_KIND_STRING:
        return tn_arg_string(pick<const char*>({"nearest", "linear", "cubic", "area", "constant",
                                                "reflect", "edge", "tanh", "relu", ""}));
      case TN_KIND_NAME:
        return tn_arg_name(pick<const char*>({"axis", "x", "dtype", ""}));
      case TN_KIND_DTYPE:
        return tn_arg_dtype(dtype());
      case TN_KIND_DEVICE:
        return tn_arg_device(below(16) == 15 ? -1 : device());
      case TN_KIND_GENERATOR:
        return tn_arg_generator(generator_);
      default:
        return tn_arg_of(kind, 0, integer());
    }
  }

  void invoke() {
    int32_t ops = 0;
    checked(tn_op_count(&ops));
    tn_invocation call{};
    tn_op_info op;
    checked(tn_op_at((below(256) + 256 * below(2)) % ops, &call.op));
    checked(tn_op_describe(call.op, &op));
    std::vector<tn_arg> args;
    for (int32_t i = 0; i < op.n_params; ++i) {
      tn_param_info param;
      checked(tn_op_describe_param(call.op, i, &param));
      const int choice = below(64);
      const bool is_left_out = param.default_value != nullptr && choice % 2 == 0;
      args.push_back(argument(choice == 63 ? below(16) : is_left_out ? TN_KIND_NONE : param.kind));
    }
    std::array<tn_array_info, 6> results;
    call.flags = pick<uint32_t>({TN_RECORD, 0, TN_RECORD, TN_IN_PLACE, TN_RECORD | TN_IN_PLACE});
    call.args = args.data();
    call.n_args = static_cast<int32_t>(args.size());
    call.results = results.data();
    call.capacity = results.size();
    if (checked(tn_invoke_described(&call)) != TN_OK) return;
    for (int32_t i = 0; i < call.n_results; ++i) keep(results[i].array);
  }

  void read_and_write() {
    tn_array_info info;
    if (checked(tn_array_describe(array(), &info)) != TN_OK) return;
    std::vector<char> bytes(count_of(info) * tn_dtype_size(info.dtype) + below(8) / 7);
    checked(tn_array_read(info.array, bytes.data(), std::ssize(bytes)));
    for (size_t i = 0; i < std::min<size_t>(bytes.size(), 8); ++i) {
      bytes[i] = static_cast<char>(below(256));
    }
    checked(tn_array_write(info.array, bytes.data(), std::ssize(bytes)));
  }

  void step() {
    tn_array made = 0;
    const auto round = [&] { return pick<tn_round>({TN_GRAD_REPLACE, TN_GRAD_ADD, 1, 2}); };
    const int action = below(24);
    if (action >= 12) return invoke();
    if (action <= 1) return create();
    if (action == 2) return read_and_write();
    const tn_array subject = array();
    if (action == 3) checked(tn_array_free(subject));
    if (action == 4) checked(tn_array_share(subject, &made));
    if (action == 5 || action == 6) checked(tn_array_set_requires_grad(subject, below(4) != 3));
    if (action == 7 || action == 8) {
      const tn_array seed = below(2) == 0 ? 0 : array();
      const tn_round which = round();
      checked(tn_backward(subject, seed, which, below(2)));
    }
    if (action == 9) checked(tn_array_grad_in_round(subject, round(), &made));
    if (action == 10) checked(tn_array_zero_grad(subject));
    if (action == 11) {
      std::vector<char> text(below(200));
      checked(tn_array_format(subject, text.data(), std::ssize(text), nullptr));
    }
    if (made != 0) keep(made);
  }

  const uint8_t* next_;
  const uint8_t* end_;
  std::array<tn_array, 6> arrays_{};
  size_t turn_ = 0;
  tn_generator generator_ = 0;
  std::deque<std::vector<int64_t>> integers_;
  std::deque<std::vector<double>> reals_;
  std::deque<std::vector<tn_array>> handles_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  checked(tn_cpu_set_threads(1));
  if (checked(tn_device_check(device())) != TN_OK) std::abort();
  for (const tn_device each : {TN_CPU, device()}) checked(tn_memory_set_limit(each, kMemoryLimit));
  Player(data, size).play();
  return 0;
}
