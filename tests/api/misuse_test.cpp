// Wrong pointers, counts, kinds and sizes. Each op's own refusals are in its row of the table.
#include "support/checks.h"

namespace tenon::test {
namespace {

constexpr int64_t kHuge = int64_t{1} << 40;
constexpr tn_device kAbsentGpu = TN_GPU(999);

tn_status create(tn_dtype dtype, const Shape& shape, const void* data = nullptr, int64_t bytes = 0,
                 tn_device device = TN_CPU) {
  tn_array handle = 0;
  const tn_status status = tn_array_create(dtype, shape.data(), static_cast<int32_t>(shape.size()),
                                           data, bytes, device, &handle);
  const Array made(handle);
  return status;
}

ENGINE_TEST("a null pointer is refused by name", "[misuse]") {
  const Array array = leaf({1});
  const tn_array x = array.handle();
  const tn_op exp = find_op("exp");
  const tn_arg arg = tn_arg_array(x);
  tn_array out = 0;
  tn_op op = 0;
  uint64_t word = 0;
  constexpr tn_status kRefused = TN_ERROR_ARGUMENT;
  CHECK_FAILS(tn_log_set_level(nullptr), kRefused, "level");
  CHECK_FAILS(tn_gpu_count(nullptr), kRefused, "count");
  CHECK_FAILS(tn_cpu_threads(nullptr), kRefused, "count");
  CHECK_FAILS(tn_cpu_set_simd(nullptr), kRefused, "target");
  CHECK_FAILS(tn_memory_stat(TN_CPU, TN_STAT_PEAK_BYTES, nullptr), kRefused, "value");
  CHECK_FAILS(tn_array_create(TN_INT8, nullptr, 2, nullptr, 0, TN_CPU, &out), kRefused, "shape");
  CHECK_FAILS(tn_array_create(TN_INT8, nullptr, 0, nullptr, 1, TN_CPU, &out), kRefused, "data");
  CHECK_FAILS(tn_array_create(TN_INT8, nullptr, 0, nullptr, 0, TN_CPU, nullptr), kRefused, "out");
  CHECK_FAILS(tn_array_read(x, nullptr, 4), kRefused, "data");
  CHECK_FAILS(tn_array_write(x, nullptr, 4), kRefused, "data");
  CHECK_FAILS(tn_array_to_device(x, TN_CPU, nullptr), kRefused, "out");
  CHECK_FAILS(tn_array_describe(x, nullptr), kRefused, "info");
  CHECK_FAILS(tn_array_format(x, nullptr, 8, nullptr), kRefused, "text");
  CHECK_FAILS(tn_array_share(x, nullptr), kRefused, "out");
  CHECK_FAILS(tn_array_live_count(nullptr), kRefused, "count");
  CHECK_FAILS(tn_array_grad(x, nullptr), kRefused, "out");
  CHECK_FAILS(tn_array_grad_in_round(x, 1, nullptr), kRefused, "out");
  CHECK_FAILS(tn_generator_create(1, nullptr), kRefused, "out");
  CHECK_FAILS(tn_generator_state(TN_DEFAULT_GENERATOR, nullptr, &word), kRefused, "seed");
  CHECK_FAILS(tn_generator_state(TN_DEFAULT_GENERATOR, &word, nullptr), kRefused, "position");
  CHECK_FAILS(tn_op_count(nullptr), kRefused, "count");
  CHECK_FAILS(tn_op_at(0, nullptr), kRefused, "op");
  CHECK_FAILS(tn_op_find(nullptr, &op), kRefused, "name");
  CHECK_FAILS(tn_op_find("exp", nullptr), kRefused, "op");
  CHECK_FAILS(tn_op_describe(exp, nullptr), kRefused, "info");
  CHECK_FAILS(tn_op_describe_param(exp, 0, nullptr), kRefused, "info");
  CHECK_FAILS(tn_call(nullptr, 0, &arg, 1, &out, 1), kRefused, "name");
  CHECK_FAILS(tn_invoke(exp, 0, nullptr, 1, &out, 1), kRefused, "args");
  CHECK_FAILS(tn_invoke(exp, 0, &arg, 1, nullptr, 1), kRefused, "outs");
  CHECK_FAILS(tn_invoke_described(nullptr), kRefused, "invocation");
  tn_invocation invocation{exp, 0, &arg, nullptr, 1, 0, 0, 7};
  CHECK_FAILS(tn_invoke_described(&invocation), kRefused, "reserved", "7");
  CHECK_FAILS(invoke_described(exp, 0, &arg, 1, nullptr, 1, nullptr), kRefused, "results");
  CHECK_FAILS(attempt("zeros", {tn_arg_ints(nullptr, 2)}), kRefused, "zeros", "shape");
  CHECK_FAILS(attempt("stack", {tn_arg_arrays(nullptr, 2)}), kRefused, "stack", "arrays");
}

ENGINE_TEST("an array needs a known dtype, a valid shape and a buffer of its size", "[misuse]") {
  float buffer[8] = {};
  CHECK_FAILS(create(99, {2}), TN_ERROR_ARGUMENT, "dtype", "99");
  CHECK_FAILS(create(-1, {2}), TN_ERROR_ARGUMENT, "dtype", "-1");
  CHECK_FAILS(create(TN_FLOAT32, {2, -3}), TN_ERROR_ARGUMENT, "-3");
  CHECK_FAILS(create(TN_FLOAT32, Shape(TN_MAX_RANK + 1, 1)), TN_ERROR_ARGUMENT, "17", "16");
  CHECK(create(TN_FLOAT32, Shape(TN_MAX_RANK, 1)) == TN_OK);
  tn_array out = 0;
  CHECK_FAILS(tn_array_create(TN_INT8, &kHuge, -2, nullptr, 0, TN_CPU, &out), TN_ERROR_ARGUMENT,
              "-2");

  const Array x(filled(TN_FLOAT32, {2, 3}, 1));
  for (const int64_t bytes : {20, 28, 0, -24}) {
    const std::string given = std::to_string(bytes);
    CHECK_FAILS(create(TN_FLOAT32, {2, 3}, buffer, bytes), TN_ERROR_ARGUMENT, "24", given.c_str());
    CHECK_FAILS(tn_array_read(x.handle(), buffer, bytes), TN_ERROR_ARGUMENT, "24", given.c_str());
    CHECK_FAILS(tn_array_write(x.handle(), buffer, bytes), TN_ERROR_ARGUMENT, "24", given.c_str());
  }
  CHECK(buffer[0] == 0);
  CHECK_VALUES(x, 1, 1, 1, 1, 1, 1);
}

ENGINE_TEST("host buffers need no alignment", "[misuse]") {
  const Array source = call("flip", {vector_of({1, 2, 3}, TN_FLOAT64)});
  const Array target = call("flip", {zeros({3}, TN_FLOAT64)});
  alignas(8) char buffer[25];
  ok(tn_array_read(source.handle(), buffer + 1, 24));
  ok(tn_array_write(target.handle(), buffer + 1, 24));
  CHECK_VALUES(target, 3, 2, 1);
}

ENGINE_TEST("an unknown op is refused, with the nearest name", "[misuse]") {
  tn_op op = 0;
  CHECK_FAILS(tn_op_find("matmull", &op), TN_ERROR_ARGUMENT, "matmull", "\"matmul\"");
  CHECK_FAILS(tn_op_find("sofmax", &op), TN_ERROR_ARGUMENT, "sofmax", "softmax");
  CHECK_FAILS(tn_op_find("Convolution", &op), TN_ERROR_ARGUMENT, "Convolution", "convolution");
  CHECK_FAILS(attempt("batchnorm", {}), TN_ERROR_ARGUMENT, "batchnorm", "batch_norm");
  CHECK_FAILS(tn_op_find("sub", &op), TN_ERROR_ARGUMENT, "subtract");
  for (const char* far : {"FullyConnected", "xyz", "_npi_slice_assign"}) {
    CHECK_FAILS(tn_op_find(far, &op), TN_ERROR_ARGUMENT, far);
    CHECK(std::string(tn_last_error()).find("did you mean") == std::string::npos);
  }
  CHECK_FAILS(tn_op_find("", &op), TN_ERROR_ARGUMENT);
  CHECK_FAILS(tn_op_find("{} %s %n \xff", &op), TN_ERROR_ARGUMENT, "{} %s %n");
  CHECK_FAILS(tn_op_find(std::string(100'000, 'a').c_str(), &op), TN_ERROR_ARGUMENT, "aaa");

  tn_op_info info;
  tn_param_info param;
  for (const int32_t number : {-1, 100'000, INT32_MIN, INT32_MAX}) {
    const std::string text = std::to_string(number);
    CHECK_FAILS(tn_invoke(number, 0, nullptr, 0, nullptr, 0), TN_ERROR_ARGUMENT, text.c_str());
    CHECK_FAILS(tn_op_describe(number, &info), TN_ERROR_ARGUMENT, text.c_str());
    CHECK_FAILS(tn_op_at(number, &op), TN_ERROR_ARGUMENT, text.c_str());
    CHECK_FAILS(tn_op_describe_param(find_op("add"), number, &param), TN_ERROR_ARGUMENT,
                text.c_str());
  }
  CHECK_FAILS(tn_op_at(static_cast<int32_t>(all_ops().size()), &op), TN_ERROR_ARGUMENT);
  CHECK_FAILS(tn_op_describe_param(find_op("add"), 2, &param), TN_ERROR_ARGUMENT, "2");
}

ENGINE_TEST("arguments must match the schema in number and kind", "[misuse]") {
  const Array x = zeros({2, 3});
  CHECK_FAILS(attempt("exp", {x, x, x}), TN_ERROR_ARGUMENT, "exp", "3");
  CHECK_FAILS(attempt("reshape", {x}), TN_ERROR_ARGUMENT, "reshape", "shape");
  CHECK_FAILS(attempt("linear", {x, tn_arg_none()}), TN_ERROR_ARGUMENT, "linear", "weight");
  CHECK_FAILS(attempt("softmax", {x, 1.5}), TN_ERROR_ARGUMENT, "softmax", "axis", "float");
  CHECK_FAILS(attempt("sum", {x, tn_arg_string("all")}), TN_ERROR_ARGUMENT, "sum", "axes",
              "string");
  CHECK_FAILS(attempt("matmul", {x, 2}), TN_ERROR_ARGUMENT, "matmul", "array", "int");
  CHECK_FAILS(attempt("add", {x, Ints{1}}), TN_ERROR_ARGUMENT, "add", "ints");
  CHECK_FAILS(attempt("add", {x, tn_arg_of(77, 0, 0)}), TN_ERROR_ARGUMENT, "add", "77");
  CHECK_FAILS(attempt("add", {x, tn_arg_of(TN_KIND_OPERAND, 0, 0)}), TN_ERROR_ARGUMENT, "add");
  CHECK_FAILS(attempt("zeros", {tn_arg_ints(&kHuge, -4)}), TN_ERROR_ARGUMENT, "zeros", "-4");
  CHECK_FAILS(attempt("zeros", {Shape(TN_MAX_RANK + 1, 1)}), TN_ERROR_ARGUMENT, "zeros", "17");
  CHECK_FAILS(attempt("astype", {x, tn_arg_dtype(99)}), TN_ERROR_ARGUMENT, "astype", "99");
  // These would be valid if they were cut to 32 bits.
  CHECK_FAILS(attempt("astype", {x, tn_arg_of(TN_KIND_DTYPE, 0, kHuge)}), TN_ERROR_ARGUMENT,
              "1099511627776");
  CHECK_FAILS(attempt("to_device", {x, tn_arg_of(TN_KIND_DEVICE, 0, kHuge)}), TN_ERROR_ARGUMENT,
              "1099511627776");
  CHECK_FAILS(attempt("softmax", {x, kHuge}), TN_ERROR_ARGUMENT, "1099511627776");

  const tn_arg arg = tn_arg_array(x.handle());
  tn_array out = 0;
  CHECK_FAILS(tn_call("exp", 0, &arg, -5, &out, 1), TN_ERROR_ARGUMENT, "-5");
  CHECK_FAILS(tn_call("exp", 0, &arg, 1, &out, -6), TN_ERROR_ARGUMENT, "-6");
}

ENGINE_TEST("flags and the number of results must suit the op", "[misuse]") {
  const Array x = vector_of({1, 2, 3});
  CHECK_FAILS(attempt("exp", {x}, 8), TN_ERROR_ARGUMENT, "flag", "8");
  CHECK_FAILS(attempt("exp", {x}, 0, 0), TN_ERROR_ARGUMENT, "exp", "1", "0");
  CHECK_FAILS(attempt("split", {x, Ints{1, 2}}, 0, 2), TN_ERROR_ARGUMENT, "split", "3", "2");
  CHECK_FAILS(attempt("exp", {x}, TN_IN_PLACE, 1), TN_ERROR_ARGUMENT, "exp");
  CHECK_FAILS(attempt("ones", {Ints{3}}, TN_IN_PLACE, 0), TN_ERROR_ARGUMENT, "ones");
  CHECK_FAILS(attempt("split", {x, 1}, TN_IN_PLACE, 0), TN_ERROR_ARGUMENT, "split");
  CHECK_FAILS(attempt("sgd_update", {x, x, tn_arg_none(), 1}, 0, 1), TN_ERROR_ARGUMENT,
              "sgd_update");
  CHECK_FAILS(attempt("add", {x, zeros({2, 3})}, TN_IN_PLACE, 0), TN_ERROR_ARGUMENT, "(2, 3)",
              "(3");
  CHECK_FAILS(attempt("add", {zeros({3}, TN_INT32), x}, TN_IN_PLACE, 0), TN_ERROR_ARGUMENT, "int32",
              "float32");
  CHECK_VALUES(x, 1, 2, 3);
}

ENGINE_TEST("a failed call gives zeros for its results", "[misuse]") {
  const Array x = zeros({2});
  const tn_arg args[] = {tn_arg_array(x.handle()), tn_arg_int(1), tn_arg_int(9)};
  for (const char* op : {"split", "exp", "no_such_op"}) {
    tn_array outs[] = {11, 22};
    CHECK_FAILS(tn_call(op, 0, args, 3, outs, 2), TN_ERROR_ARGUMENT, op);
    CHECK((outs[0] | outs[1]) == 0);
  }
}

ENGINE_TEST("settings out of range are refused and change nothing", "[misuse]") {
  const std::string simd = tn_cpu_simd();
  int64_t value = 0;
  CHECK_FAILS(tn_log_set_level("loud"), TN_ERROR_ARGUMENT, "loud", "debug");
  CHECK_FAILS(tn_cpu_set_threads(-1), TN_ERROR_ARGUMENT, "-1");
  CHECK_FAILS(tn_cpu_set_threads(257), TN_ERROR_ARGUMENT, "257", "256");
  CHECK_FAILS(tn_cpu_set_simd("mmx"), TN_ERROR_ARGUMENT, "mmx", simd.c_str());
  CHECK_FAILS(tn_memory_set_limit(TN_CPU, -7), TN_ERROR_ARGUMENT, "-7");
  CHECK_FAILS(tn_memory_stat(TN_CPU, 99, &value), TN_ERROR_ARGUMENT, "99");
  CHECK_FAILS(tn_memory_stat(TN_CPU, -1, &value), TN_ERROR_ARGUMENT, "-1");
  CHECK(tn_cpu_simd() == simd);
}

ENGINE_TEST("a request for an absent or made-up device never falls back to the CPU", "[misuse]") {
  const Array x = zeros({2});
  for (const tn_device device : {kAbsentGpu, 12345, -1}) {
    const tn_status status = device == kAbsentGpu ? TN_ERROR_DEVICE_UNAVAILABLE : TN_ERROR_ARGUMENT;
    const std::string number = std::to_string(device == kAbsentGpu ? 999 : device);
    const char* named = number.c_str();
    tn_array out = 0;
    int64_t value = 0;
    CHECK_FAILS(tn_device_check(device), status, named);
    CHECK_FAILS(tn_device_synchronize(device), status, named);
    CHECK_FAILS(tn_memory_stat(device, TN_STAT_PEAK_BYTES, &value), status, named);
    CHECK_FAILS(tn_memory_reset_peak(device), status, named);
    CHECK_FAILS(tn_memory_trim(device), status, named);
    CHECK_FAILS(tn_memory_set_limit(device, 0), status, named);
    CHECK_FAILS(create(TN_FLOAT32, {0}, nullptr, 0, device), status, named);
    CHECK_FAILS(tn_array_to_device(x.handle(), device, &out), status, named);
    CHECK_FAILS(attempt("to_device", {x, tn_arg_device(device)}), status, named);
    CHECK_FAILS(attempt("ones", {Ints{2}, tn_arg_none(), tn_arg_device(device)}), status, named);
  }
}

ENGINE_TEST("a size that overflows is a wrong argument", "[misuse]") {
  constexpr tn_status kRefused = TN_ERROR_ARGUMENT;
  const Arg none = tn_arg_none();
  CHECK_FAILS(create(TN_INT8, {kHuge, kHuge}), kRefused, "(1099511627776, 1099511627776)");
  CHECK_FAILS(create(TN_FLOAT64, {int64_t{1} << 61}), kRefused, "2305843009213693952");
  CHECK_FAILS(create(TN_INT8, {INT64_MIN}), kRefused, "-9223372036854775808");
  CHECK_FAILS(attempt("ones", {Ints{INT64_MAX, 2}}), kRefused, "9223372036854775807");
  CHECK_FAILS(attempt("eye", {kHuge}), kRefused, "1099511627776");
  CHECK_FAILS(attempt("arange", {INT64_MIN, INT64_MAX}), kRefused, "arange");
  CHECK_FAILS(attempt("arange", {0, 1, 1e-300}), kRefused, "arange");
  CHECK_FAILS(attempt("linspace", {0, 1, INT64_MAX}), kRefused, "9223372036854775807");
  CHECK_FAILS(attempt("one_hot", {zeros({4}), INT64_MAX}), kRefused, "9223372036854775807");
  // 2^64 + 4 elements would wrap around to the 4 that there are.
  CHECK_FAILS(attempt("reshape", {zeros({4}), Ints{4, (int64_t{1} << 62) + 1}}), kRefused,
              "4611686018427387905");

  const Array one = zeros({1, 1});
  CHECK_FAILS(attempt("broadcast_to", {one, Ints{kHuge, kHuge}}), kRefused, "1099511627776");
  const Array tall = call("broadcast_to", {one, Ints{kHuge, 1}});
  const Array wide = call("transpose", {tall});
  CHECK_FAILS(attempt("add", {tall, wide}), kRefused, "add", "1099511627776");
  CHECK_FAILS(attempt("matmul", {tall, wide}), kRefused, "matmul", "1099511627776");
  CHECK_FAILS(attempt("linear", {tall, tall}), kRefused, "linear", "1099511627776");
  CHECK_FAILS(attempt("take", {wide, wide, 0}), kRefused, "take", "1099511627776");
  const Array vast = call("broadcast_to", {one, Ints{int64_t{1} << 56, 1}});
  CHECK_FAILS(attempt("concatenate", {Handles(256, vast.handle())}), kRefused, "concatenate");
  CHECK_FAILS(attempt("stack", {Handles(256, vast.handle())}), kRefused, "stack");

  const Array image = zeros({1, 1, 3, 3});
  for (const int64_t extreme : {INT64_MAX, INT64_MAX / 2 + 1, kHuge, INT64_MIN}) {
    INFO(extreme);
    CHECK_FAILS(attempt("convolution", {image, image, none, 1, extreme}), kRefused, "convolution");
    CHECK_FAILS(attempt("convolution", {image, image, none, 1, 0, extreme}), kRefused,
                "convolution");
    CHECK_FAILS(attempt("convolution", {image, image, none, 1, 0, 1, extreme}), kRefused,
                "convolution");
    CHECK_FAILS(attempt("max_pool", {image, extreme}), kRefused, "max_pool");
    CHECK_FAILS(attempt("avg_pool", {image, 2, 1, extreme}), kRefused, "avg_pool");
    CHECK_FAILS(attempt("sum", {image, extreme}), kRefused, "sum");
    CHECK_FAILS(attempt("expand_dims", {image, extreme}), kRefused, "expand_dims");
  }
}

ENGINE_TEST("a stride past the end gives one window or a refusal", "[misuse]") {
  const Array image({TN_FLOAT32, {1, 1, 3}, {1, 2, 3}});
  const Array kernel(filled(TN_FLOAT32, {1, 1, 2}, 1));
  CHECK_VALUES(call("convolution", {image, kernel, tn_arg_none(), 1'000'000}), 3);
  CHECK_VALUES(call("max_pool", {image, 2, 1'000'000, 0, true}), 2);
  CHECK_FAILS(attempt("convolution", {image, kernel, tn_arg_none(), INT64_MAX}), TN_ERROR_ARGUMENT,
              "9223372036854775807");
  CHECK_FAILS(attempt("max_pool", {image, 2, INT64_MAX, 0, true}), TN_ERROR_ARGUMENT,
              "9223372036854775807");
}

ENGINE_TEST("a scalar that would be chosen must fit an integer result", "[misuse]") {
  const Array bytes = vector_of({0, 200}, TN_UINT8);
  CHECK_FAILS(attempt("maximum", {bytes, 300}), TN_ERROR_ARGUMENT, "300", "uint8");
  CHECK_FAILS(attempt("minimum", {-1, bytes}), TN_ERROR_ARGUMENT, "-1", "uint8");
  CHECK_FAILS(attempt("clip", {bytes, 300, 400}), TN_ERROR_ARGUMENT, "300", "uint8");
  CHECK_FAILS(attempt("clip", {bytes, -9, -5}), TN_ERROR_ARGUMENT, "-5", "uint8");
  CHECK_FAILS(attempt("where", {bytes, bytes, 300}), TN_ERROR_ARGUMENT, "300", "uint8");
  CHECK_VALUES(call("maximum", {bytes, -1}), 0, 200);
  CHECK_VALUES(call("minimum", {bytes, 300}), 0, 200);
  CHECK_VALUES(call("clip", {bytes, -300, 300}), 0, 200);
  CHECK_VALUES(call("where", {300, bytes, 1}), 0, 200);
}

}  // namespace
}  // namespace tenon::test
