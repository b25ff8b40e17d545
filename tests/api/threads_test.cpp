// Callers on several threads at once. Catch2's assertions are for the main thread only.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <functional>
#include <random>
#include <thread>

#include "support/checks.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tenon::test {
namespace {

constexpr int kCallers = 8;

/// Runs `work(caller)` on each of several threads, and checks that none threw.
void run_callers(const std::function<void(int)>& work) {
  std::string failures[kCallers];
  std::thread threads[kCallers];
  for (int caller = 0; caller < kCallers; ++caller) {
    threads[caller] = std::thread([&, caller] {
      try {
        work(caller);
      } catch (const std::exception& failure) {
        failures[caller] = failure.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& failure : failures) {
    INFO(failure);
    CHECK(failure.empty());
  }
}

void require(bool condition, const char* complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

// A model that gives relu(x w), exported and then loaded.
tn_model load_small_model(const Array& w) {
  const auto forward = [](void* context, const tn_array* inputs, tn_array* outputs) {
    const Array product = call("matmul", {tn_arg_array(inputs[0]), *static_cast<Array*>(context)});
    outputs[0] = call("relu", {product}).release();
    return tn_status{TN_OK};
  };
  Array weight = w.share();
  const tn_array parameter = weight.handle();
  const Array example = zeros({1, 2});
  const tn_network_input input{"x", example.handle(), 0, 0};
  const char* names[] = {"y", "w"};
  const tn_network network{forward, &weight, &input, &names[0], &names[1], &parameter, 1, 1, 1, 0};
  const std::string path = "threads-" + std::to_string(std::random_device()()) + ".onnx";
  ok(tn_export_onnx(&network, path.c_str()));
  tn_model model = 0;
  ok(tn_model_load(path.c_str(), nullptr, TN_CPU, &model));
  std::filesystem::remove(path);
  return model;
}

ENGINE_TEST("threads share a model from its first run, while its weight is set", "[threads]") {
  const Array w = call("reshape", {vector_of({1, -1, 2, -2}), Ints{2, 2}});
  const tn_model model = load_small_model(w);
  run_callers([&](int caller) {
    const Array x = call("add", {zeros({caller + 1, 2}), caller});
    for (int i = 0; i < 20; ++i) {
      tn_array handle = x.handle();
      ok(tn_model_run(model, 0, &handle, 1, nullptr, 0, &handle, 1));
      const Values y = Array(handle).values();
      require(std::ssize(y) == 2 * (caller + 1) && y[0] == 3 * caller && y[1] == 0, "a wrong y");
      ok(tn_model_set_parameter(model, "w", w.handle()));
    }
  });
  ok(tn_model_free(model));
}

ENGINE_TEST("each thread has its own last error, which a success leaves alone", "[threads]") {
  attempt("on_the_main_thread", {});
  const char* message = tn_last_error();
  run_callers([](int caller) {
    require(*tn_last_error() == '\0', "a new thread has an error");
    const std::string name = "caller_" + std::to_string(caller);
    for (int i = 0; i < 50; ++i) {
      attempt(name.c_str(), {});
      std::this_thread::yield();
      require(std::string(tn_last_error()).find(name) != std::string::npos, "not my error");
    }
  });
  call("exp", {zeros({1})});
  CHECK(std::string(message).find("on_the_main_thread") != std::string::npos);
  CHECK(std::string(tn_last_error()) == message);
}

ENGINE_TEST("the thread count can be set and restored", "[threads]") {
  const auto threads = [] {
    int32_t count = 0;
    ok(tn_cpu_threads(&count));
    return count;
  };
  const int32_t initial = threads();
  for (const int32_t count : {1, 3, 256, 2}) {
    ok(tn_cpu_set_threads(count));
    CHECK(threads() == count);
    CHECK_VALUES(call("sum", {call("ones", {Ints{1 << 20}})}), 1 << 20);
  }
  ok(tn_cpu_set_threads(0));
  CHECK(threads() == initial);
}

ENGINE_TEST("callers share inputs and the pool, even while it is resized", "[threads]") {
  Random random("shared inputs");
  const Array x(uniform(random, {300, 16}));
  const Array y(uniform(random, {16, 300}));
  const auto compute = [&] {
    return call("sum", {call("tanh", {call("matmul", {x, y})}), 0}).bytes();
  };
  const Bytes alone = compute();
  run_callers([&](int caller) {
    for (int i = 0; i < 12; ++i) {
      if (caller == 0) ok(tn_cpu_set_threads(1 + i % 4));
      require(compute() == alone, "the result differs from that of a lone caller");
    }
  });
}

ENGINE_TEST("a reader sees the whole of a write or none of it", "[threads]") {
  constexpr int64_t kSize = 100'000;
  constexpr int kWrites = 150;
  const Array x = zeros({kSize});
  run_callers([&](int caller) {
    const Array mine = x.share();
    for (int i = 0; i < kWrites; ++i) {
      if (caller == 0) {
        in_place("add", {mine, 1});
      } else if (caller == 1) {
        const Bytes bytes = mine.bytes();
        require(std::equal(bytes.begin() + 4, bytes.end(), bytes.begin()), "a read is torn");
      } else {
        const Array seen = call(caller == 2 ? "negative" : "copy", {mine});
        require(call("max", {seen}).values() == call("min", {seen}).values(), "an input is torn");
      }
    }
  });
  CHECK_MATCHES(x, filled(TN_FLOAT32, {kSize}, kWrites));
}

ENGINE_TEST("in-place ops from several threads lose no update and do not deadlock", "[threads]") {
  constexpr int kRounds = 1000;
  const Array count = zeros({64});
  const Array a = zeros({64});
  const Array b = zeros({64});
  const Array minus_one(filled(TN_FLOAT32, {64}, -1));
  run_callers([&](int caller) {
    const Array& first = caller % 2 == 0 ? a : b;
    const Array& second = caller % 2 == 0 ? b : a;
    for (int i = 0; i < kRounds; ++i) {
      in_place("add", {count, 1});
      call_many("sgd_update", {count, minus_one, tn_arg_none(), 1}, 0);
      in_place("add", {first, second});
      call_many("sgd_update", {first, minus_one, second, 0}, 0);
    }
  });
  CHECK_MATCHES(count, filled(TN_FLOAT32, {64}, 2 * kCallers * kRounds));
}

ENGINE_TEST("a free that races with a call gives the right value or a handle error", "[threads]") {
  std::atomic<tn_array> current = call("ones", {Ints{50'000}}).release();
  run_callers([&](int caller) {
    for (int i = 0; i < 500; ++i) {
      if (caller == 0) {
        ok(tn_array_free(current.exchange(call("ones", {Ints{50'000}}).release())));
        call("zeros", {Ints{50'000}});  // overwrites the buffer, if it was released too soon
        continue;
      }
      const tn_arg arg = tn_arg_array(current);
      tn_array sum = 0;
      const tn_status status = tn_call("sum", 0, &arg, 1, &sum, 1);
      if (status == TN_ERROR_HANDLE) continue;
      ok(status);
      require(Array(sum).values()[0] == 50'000, "the sum read freed memory");
    }
  });
  ok(tn_array_free(current));
}

ENGINE_TEST("of several threads that free one handle, one succeeds", "[threads]") {
  Handles handles(5000);
  for (tn_array& handle : handles) handle = zeros({}).release();
  std::atomic<size_t> freed = 0;
  run_callers([&](int /*caller*/) {
    for (const tn_array handle : handles) freed += tn_array_free(handle) == TN_OK ? 1 : 0;
  });
  CHECK(freed == handles.size());
}

ENGINE_TEST("backward calls of one round add up across threads", "[threads]") {
  const Array weight = leaf({1, 2});
  const Array shared = record("square", {weight});
  run_callers([&](int /*caller*/) {
    for (int i = 0; i < 500; ++i) record("add", {shared, weight}).backward(9, TN_KEEP_GRAPH);
  });
  CHECK_VALUES(weight.grad(), 3 * 500 * kCallers, 5 * 500 * kCallers);
}

ENGINE_TEST("threads that share a generator never draw the same numbers", "[threads]") {
  constexpr int kDraws = 500;
  const Generator generator(suite_seed());
  const Arg float64 = tn_arg_dtype(TN_FLOAT64);
  Values drawn(kCallers * kDraws);
  run_callers([&](int caller) {
    for (int i = 0; i < kDraws; ++i) {
      const Array one = call("random_uniform", {1, 0, 1, float64, tn_arg_none(), generator});
      drawn[caller * kDraws + i] = one.values()[0];
    }
  });
  std::sort(drawn.begin(), drawn.end());
  CHECK((std::adjacent_find(drawn.begin(), drawn.end()) == drawn.end()));
  CHECK(generator.position() == drawn.size());
}

ENGINE_TEST("an idle engine uses no CPU", "[threads]") {
#ifdef _WIN32
  WARN("skipped: clock() counts wall time on Windows");
#else
  ok(tn_cpu_set_threads(4));
  call("exp", {zeros({1 << 20})});
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 100);
#endif
}

#ifdef __x86_64__
ENGINE_TEST("workers follow the caller's treatment of denormals", "[threads]") {
  constexpr unsigned kFlushToZero = 0x8000;
  constexpr int64_t kCount = 1 << 22;
  ok(tn_cpu_set_threads(4));
  const Array tiny = call("full", {Ints{kCount}, 1e-30});
  const auto count_denormal_products = [&](unsigned mode) {
    const unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | mode);
    const Array products = call("multiply", {tiny, 1e-10});
    _mm_setcsr(usual);
    return call("sum", {call("not_equal", {products, 0})});
  };
  CHECK_VALUES(count_denormal_products(0), kCount);
  CHECK_VALUES(count_denormal_products(kFlushToZero), 0);
  CHECK_VALUES(count_denormal_products(0), kCount);
}
#endif

}  // namespace
}  // namespace tenon::test
