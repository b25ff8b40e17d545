// Optimisers that own their state, against each rule written out in float64.
#include <tenon/call.h>

#include <filesystem>
#include <map>
#include <random>

#include "support/checks.h"

namespace tenon::test {
namespace {

using Settings = std::map<std::string, double>;

class OwnedOptimizer {
 public:
  OwnedOptimizer(const std::string& rule, const Handles& weights, const Settings& settings = {}) {
    ok(tn_optimizer_create(rule.c_str(), weights.data(), static_cast<int32_t>(weights.size()),
                           &handle));
    for (const auto& [name, value] : settings) ok(tn_optimizer_set(handle, name.c_str(), value));
  }
  OwnedOptimizer(const OwnedOptimizer&) = delete;
  ~OwnedOptimizer() { tn_optimizer_free(handle); }

  // The gradient of the loss is twice the weight.
  void descend(const Array& weight, int steps) const {
    for (int step = 0; step < steps; ++step) {
      ok(tn_optimizer_minimize(handle, record("square", {weight}).handle()));
    }
  }

  tn_optimizer handle = 0;
};

struct ScratchFile {
  std::string path = (std::filesystem::temp_directory_path() /
                      ("tenon-optimizer-" + std::to_string(std::random_device()())))
                         .string();
  ~ScratchFile() { std::filesystem::remove(path); }
};

// Large, so that it matters where they go.
constexpr double kRate = 0.05, kDecay = 0.3, kEpsilon = 0.2;

const std::map<std::string, Settings> kRules{
    {"sgd", {{"learning_rate", kRate}, {"momentum", 0.8}}},
    {"nag", {{"learning_rate", kRate}, {"momentum", 0.8}}},
    {"adam", {{"learning_rate", kRate}, {"epsilon", kEpsilon}}},
    {"adamw", {{"learning_rate", kRate}, {"epsilon", kEpsilon}}},
    {"adagrad", {{"learning_rate", kRate}, {"epsilon", kEpsilon}}},
    {"adadelta", {{"epsilon", kEpsilon}}},
    {"rmsprop", {{"learning_rate", kRate}, {"epsilon", kEpsilon}}}};

double reference(const std::string& rule, double w, int steps) {
  double a = 0, b = 0;
  for (int t = 1; t <= steps; ++t) {
    const double g = 2 * w + (rule == "adamw" ? 0 : kDecay * w);
    if (rule == "sgd" || rule == "nag") {
      a = 0.8 * a + g;
      w -= kRate * (rule == "sgd" ? a : g + 0.8 * a);
    } else if (rule == "adagrad" || rule == "rmsprop") {
      a = rule == "adagrad" ? a + g * g : 0.9 * a + 0.1 * g * g;
      w -= kRate * g / std::sqrt(a + kEpsilon);
    } else if (rule == "adadelta") {
      a = 0.9 * a + 0.1 * g * g;
      const double change = g * std::sqrt((b + kEpsilon) / (a + kEpsilon));
      b = 0.9 * b + 0.1 * change * change;
      w -= change;
    } else {
      a = 0.9 * a + 0.1 * g;
      b = 0.999 * b + 0.001 * g * g;
      if (rule == "adamw") w *= 1 - kRate * kDecay;
      w -=
          kRate * a / (1 - std::pow(0.9, t)) / (std::sqrt(b / (1 - std::pow(0.999, t))) + kEpsilon);
    }
  }
  return w;
}

ENGINE_TEST("each rule takes the steps of its definition", "[optimizers]") {
  for (const Target& target : all_targets()) {
    target.select();
    for (const auto& [rule, settings] : kRules) {
      INFO(rule << " on " << target.name);
      const Array w =
          call("to_device", {vector_of({3, -1}, TN_FLOAT64), tn_arg_device(target.device)});
      const OwnedOptimizer optimizer(rule, {w.handle()}, settings);
      ok(tn_optimizer_set(optimizer.handle, "weight_decay", kDecay));
      optimizer.descend(w, 6);
      CHECK(std::abs(w.values()[0] - reference(rule, 3, 6)) < 1e-12);
      CHECK(std::abs(w.values()[1] - reference(rule, -1, 6)) < 1e-12);
    }
  }
}

ENGINE_TEST("a loaded optimiser ends with the same bits", "[optimizers]") {
  const ScratchFile file;
  for (const auto& [rule, settings] : kRules) {
    for (const tn_dtype dtype : {TN_FLOAT32, TN_BFLOAT16}) {
      INFO(rule << " " << tn_dtype_name(dtype));
      const Array whole = vector_of({3, -1}, dtype);
      const Array resumed = zeros({2}, dtype);
      const OwnedOptimizer first(rule, {whole.handle()}, settings);
      const OwnedOptimizer second(rule, {resumed.handle()}, settings);
      first.descend(whole, 3);
      ok(tn_optimizer_save(first.handle, file.path.c_str()));
      first.descend(whole, 3);
      ok(tn_optimizer_load(second.handle, file.path.c_str()));
      second.descend(resumed, 3);
      CHECK(whole.bytes() == resumed.bytes());
    }
  }
}

ENGINE_TEST("a file that does not fit an optimiser changes nothing", "[optimizers]") {
  const ScratchFile file;
  const char* path = file.path.c_str();
  const Array a = vector_of({1}), b = vector_of({2, 3}), c = vector_of({4}), d = vector_of({5});
  ok(tn_optimizer_save(OwnedOptimizer("adam", {a.handle(), b.handle()}).handle, path));
  const OwnedOptimizer adam("adam", {c.handle(), d.handle()});
  CHECK_FAILS(tn_optimizer_load(adam.handle, path), TN_ERROR_ARGUMENT, "weight.1", "(2)", "(1)");
  CHECK_FAILS(tn_optimizer_load(OwnedOptimizer("adam", {c.handle()}).handle, path),
              TN_ERROR_ARGUMENT, "2 weights");
  CHECK_FAILS(tn_optimizer_load(OwnedOptimizer("adamw", {c.handle(), b.handle()}).handle, path),
              TN_ERROR_ARGUMENT, "adamw");
  const char* keys[] = {"tenon.optimizer", "tenon.steps"};
  const char* values[] = {"adam", "-1"};
  ok(tn_weights_save(path, nullptr, nullptr, 0, keys, values, 2));
  CHECK_FAILS(tn_optimizer_load(adam.handle, path), TN_ERROR_IO, "-1");
  ok(tn_weights_save(path, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK_FAILS(tn_optimizer_load(adam.handle, path), TN_ERROR_ARGUMENT, "not an optimiser's");
  CHECK_VALUES(c, 4);
}

ENGINE_TEST("minimising uses no stale gradient, and copies no weight", "[optimizers]") {
  const Array a = vector_of({4}), b = vector_of({8});
  const OwnedOptimizer sgd("sgd", {a.handle(), b.handle()}, {{"learning_rate", 0.25}});
  const int64_t copies = memory_stat(TN_STAT_COPIES_ON_WRITE);
  sgd.descend(a, 1);
  sgd.descend(b, 1);
  CHECK(memory_stat(TN_STAT_COPIES_ON_WRITE) == copies);
  CHECK_FAILS(tn_optimizer_minimize(sgd.handle, 0), TN_ERROR_HANDLE);
  CHECK_VALUES(a, 2);
  CHECK_VALUES(b, 4);
  ok(tn_optimizer_step(sgd.handle));
  CHECK_VALUES(b, 0);
}

ENGINE_TEST("max_norm scales all the gradients together", "[optimizers]") {
  const Array a = vector_of({12}), b = vector_of({16});
  const OwnedOptimizer sgd("sgd", {a.handle(), b.handle()},
                           {{"learning_rate", 1}, {"max_norm", 5}});
  const Array loss = record("add", {record("square", {a}), record("square", {b})});
  ok(tn_optimizer_minimize(sgd.handle, loss.handle()));
  CHECK_VALUES(a, 9);
  CHECK_VALUES(b, 12);
  CHECK_VALUES(a.grad(), 24);
}

ENGINE_TEST("Adam moves a float16 weight whose squared gradient underflows", "[optimizers]") {
  const Array w = vector_of({1}, TN_FLOAT16);
  const OwnedOptimizer adam("adam", {w.handle()}, {{"learning_rate", 0.25}, {"epsilon", 1e-12}});
  ok(tn_optimizer_minimize(adam.handle, record("multiply", {w, 1e-4}).handle()));
  CHECK_VALUES(w, 0.75);
}

ENGINE_TEST("an optimiser explains misuse", "[optimizers]") {
  const Array w = vector_of({1}), other = vector_of({1}), whole = vector_of({1}, TN_INT32);
  const Array same = w.share();
  const auto create = [](const char* rule, const Handles& weights) {
    tn_optimizer out = 0;
    return tn_optimizer_create(rule, weights.data(), static_cast<int32_t>(weights.size()), &out);
  };
  CHECK_FAILS(create("adan", {w.handle()}), TN_ERROR_ARGUMENT, "adan", "adamw");
  CHECK_FAILS(create(nullptr, {w.handle()}), TN_ERROR_ARGUMENT, "NULL");
  CHECK_FAILS(create("sgd", {}), TN_ERROR_ARGUMENT, "at least one");
  CHECK_FAILS(create("sgd", {w.handle(), same.handle()}), TN_ERROR_ARGUMENT, "same array");
  CHECK_FAILS(create("sgd", {w.handle(), whole.handle()}), TN_ERROR_ARGUMENT, "weight 1", "int32");
  CHECK(w.info().flags == 0);

  const OwnedOptimizer adam("adamw", {w.handle(), other.handle()});
  CHECK_FAILS(tn_optimizer_set(adam.handle, "momentum", 0), TN_ERROR_ARGUMENT, "beta1");
  CHECK_FAILS(tn_optimizer_set(adam.handle, "beta1", 1), TN_ERROR_ARGUMENT, "below 1");
  CHECK_FAILS(tn_optimizer_set(adam.handle, "epsilon", 0), TN_ERROR_ARGUMENT, "positive");
  CHECK_FAILS(tn_optimizer_set(adam.handle, "learning_rate", NAN), TN_ERROR_ARGUMENT, "nan");
  CHECK_FAILS(tn_optimizer_minimize(adam.handle, whole.handle()), TN_ERROR_STATE);
  CHECK_FAILS(tn_optimizer_step(w.handle()), TN_ERROR_HANDLE, "optimiser");
  ok(tn_array_set_requires_grad(other.handle(), 0));
  CHECK_FAILS(tn_optimizer_step(adam.handle), TN_ERROR_STATE, "weight 1");
  CHECK_VALUES(w, 1);
}

}  // namespace
}  // namespace tenon::test
