// Mixed precision: which dtypes it picks, and how loss scaling keeps float16 gradients in range.
#include <filesystem>
#include <random>

#include "support/checks.h"

namespace tenon::test {
namespace {

constexpr uint32_t kMixed = TN_MIXED | TN_RECORD;

class UsingFloat16 {
 public:
  UsingFloat16() { ok(tn_switch_set("mixed_float16", 1)); }
  UsingFloat16(const UsingFloat16&) = delete;
  UsingFloat16& operator=(const UsingFloat16&) = delete;
  ~UsingFloat16() { tn_switch_set("mixed_float16", 0); }
};

/// sum(x weight) * factor, for a weight of one column, whose gradient is therefore x * factor.
Array mixed_loss(const Array& x, const Array& weight, double factor) {
  const Array total = call("sum", {call("matmul", {x, weight}, kMixed)}, kMixed);
  return call("multiply", {total, factor}, kMixed);
}

ENGINE_TEST("mixed precision narrows products, keeps norms narrow, and widens losses", "[mixed]") {
  Random random("mixed dtypes");
  const Array x(uniform(random, {4, 3}));
  const Array vector(uniform(random, {3}, 0.5, 1));
  const auto dtype_of = [](const char* op, const Args& args) {
    return call(op, args, TN_MIXED).info().dtype;
  };
  const Array narrow = call("linear", {x, Array(uniform(random, {3, 3})), vector}, TN_MIXED);
  CHECK(narrow.info().dtype == TN_BFLOAT16);
  CHECK(dtype_of("attention", {x, x, x}) == TN_BFLOAT16);
  CHECK(dtype_of("relu", {narrow}) == TN_BFLOAT16);
  CHECK(dtype_of("layer_norm", {narrow, 3, vector, vector}) == TN_BFLOAT16);
  CHECK(dtype_of("batch_norm", {narrow, vector, vector, vector, vector}) == TN_BFLOAT16);
  CHECK(dtype_of("layer_norm", {x, 3, vector, vector}) == TN_FLOAT32);
  for (const char* op : {"sum", "log_softmax", "exp"}) CHECK(dtype_of(op, {narrow}) == TN_FLOAT32);
  const Array doubles(uniform(random, {3}, -1, 1, TN_FLOAT64));
  CHECK(dtype_of("matmul", {x, doubles}) == TN_FLOAT64);
  const Array integers(uniform(random, {3}, -9, 9, TN_INT32));
  CHECK(dtype_of("matmul", {integers, integers}) == TN_INT32);

  CHECK(call("layer_norm", {narrow, 3, vector, vector}).info().dtype == TN_FLOAT32);
  CHECK(call("matmul", {x, vector}).info().dtype == TN_FLOAT32);
  const UsingFloat16 float16;
  CHECK(dtype_of("matmul", {x, vector}) == TN_FLOAT16);
}

ENGINE_TEST("mixed precision rounds a product's inputs and result, but not its sum", "[mixed]") {
  // 257 rounds to 256, and a sum in bfloat16 would stop there.
  Values terms(1025, 1);
  terms[0] = 257;
  CHECK_VALUES(call("matmul", {vector_of(terms), vector_of(Values(1025, 1))}, TN_MIXED), 1280);
}

ENGINE_TEST("a scope passes mixed precision on to its calls", "[mixed]") {
  const Array x = leaf({1, 2});
  const tn_arg args[] = {tn_arg_array(x.handle()), tn_arg_array(x.handle())};
  for (const uint32_t no_grad : {0U, TN_NO_GRAD}) {
    const tn_scope scope = tn_scope_open(TN_MIXED | no_grad);
    tn_array y = 0;
    ok(tn_scope_call(scope, "matmul", 0, args, 2, &y, 1));
    tn_array_info info;
    ok(tn_array_describe(y, &info));
    CHECK(info.dtype == TN_BFLOAT16);
    CHECK(((info.flags & TN_ARRAY_RECORDED) != 0) == (no_grad == 0));
    ok(tn_scope_close(scope));
  }
}

ENGINE_TEST("a scaled backward pass keeps gradients that float16 would lose", "[mixed]") {
  const UsingFloat16 float16;
  const Array x = vector_of({1, 3});
  const Array weight = leaf({1, 1});
  constexpr double kTiny = 0x1p-30;
  mixed_loss(x, weight, kTiny).backward();
  CHECK_VALUES(weight.grad(), 0, 0);

  const Array scale(filled(TN_FLOAT32, {}, 65536));
  for (int pass = 0; pass < 2; ++pass)
    ok(tn_backward_scaled(mixed_loss(x, weight, kTiny).handle(), 0, scale.handle(), 7, 0));
  CHECK(weight.grad().info().dtype == TN_FLOAT32);
  CHECK_VALUES(weight.grad(), 2 * kTiny, 6 * kTiny);
  CHECK_FAILS(tn_backward_scaled(mixed_loss(x, weight, 1).handle(), 0, x.handle(), 7, 0),
              TN_ERROR_ARGUMENT, "scale", "(2)");
}

ENGINE_TEST("a step whose gradients overflow changes nothing, and the scale comes down",
            "[mixed]") {
  const UsingFloat16 float16;
  const Array x = vector_of({1, 3});
  for (const char* rule : {"sgd", "nag", "adam", "adamw", "adagrad", "adadelta", "rmsprop"}) {
    INFO(rule);
    const Array weight = leaf({1, 1});
    const tn_array handle = weight.handle();
    tn_optimizer optimizer = 0;
    ok(tn_optimizer_create(rule, &handle, 1, &optimizer));
    ok(tn_optimizer_set(optimizer, "mixed_precision", 1));
    // The gradient is 3 times the scale, which float16 holds once that is down to 16,384.
    for (int step = 0; step < 2; ++step) {
      ok(tn_optimizer_minimize(optimizer, mixed_loss(x, weight, 1).handle()));
      CHECK_VALUES(weight, 1, 1);
    }
    const std::string file = (std::filesystem::temp_directory_path() /
                              ("tenon-scale-" + std::to_string(std::random_device()())))
                                 .string();
    ok(tn_optimizer_save(optimizer, file.c_str()));
    ok(tn_optimizer_free(optimizer));

    ok(tn_optimizer_create(rule, &handle, 1, &optimizer));
    ok(tn_optimizer_set(optimizer, "mixed_precision", 1));
    ok(tn_optimizer_load(optimizer, file.c_str()));
    std::filesystem::remove(file);
    ok(tn_optimizer_minimize(optimizer, mixed_loss(x, weight, 1).handle()));
    CHECK_VALUES(weight.grad(), 1, 3);
    CHECK((weight.values()[0] < 1 && weight.values()[1] < 1));
    CHECK_FAILS(tn_optimizer_set(optimizer, "mixed_precision", 2), TN_ERROR_ARGUMENT, "0 or 1");
    ok(tn_optimizer_free(optimizer));
  }
}

}  // namespace
}  // namespace tenon::test
