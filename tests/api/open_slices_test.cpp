// Writing to an array while slices of it are open. Memory is counted, and nothing is timed.
#include "support/checks.h"
#include "support/random.h"

namespace tenon::test {
namespace {

/// What has been spent since this was made.
class Spending {
 public:
  int64_t bytes() const { return memory_stat(TN_STAT_BYTES_IN_USE) - bytes_; }
  int64_t whole_copies() const { return memory_stat(TN_STAT_COPIES_ON_WRITE) - copies_; }

 private:
  int64_t bytes_ = memory_stat(TN_STAT_BYTES_IN_USE);
  int64_t copies_ = memory_stat(TN_STAT_COPIES_ON_WRITE);
};

constexpr int64_t kRowCount = 400;
constexpr int64_t kRowLength = 64;
constexpr int64_t kTableBytes = kRowCount * kRowLength * 4;

ENGINE_TEST("a recurrence over rows copies the array a few times, not once a row", "[values]") {
  const Array x = zeros({kRowCount, kRowLength});
  const Spending spent;
  std::vector<Array> open;
  for (int64_t i = 1; i < kRowCount; ++i) {
    open.push_back(call("slice", {x, i - 1, i}));
    in_place("set_slice", {x, call("add", {open.back(), 1}), i, i + 1});
  }
  CHECK(spent.whole_copies() <= 2);
  CHECK(spent.bytes() <= 4 * kTableBytes);
  for (int64_t i = 0; i < kRowCount - 1; ++i) REQUIRE(open[i].values() == Values(kRowLength, i));
  CHECK(x.values().back() == kRowCount - 1);
}

ENGINE_TEST("small slices do not pin an array that is written where they look", "[values]") {
  const std::vector<void (*)(const Array&, int64_t)> writes{
      [](const Array& x, int64_t i) {
        in_place("set_slice", {x, 1, i, i + 1});
      },
      [](const Array& x, int64_t) {
        in_place("add", {x, 1});
      },
      [](const Array& x, int64_t) { x.write(Values(kRowCount * kRowLength, 1)); },
      [](const Array& x, int64_t i) {
        const Array row(filled(TN_INT64, {1, 1}, static_cast<double>(i)));
        in_place("put_along_axis", {x, row, 1, 0});
      }};
  for (const auto write : writes) {
    const Array x = zeros({kRowCount, kRowLength});
    const Spending spent;
    std::vector<Array> open;
    std::vector<Values> seen;
    for (int64_t i = 0; i < kRowCount / 4; ++i) {
      seen.push_back(open.emplace_back(call("slice", {x, i, i + 1})).values());
      write(x, i);
    }
    CHECK(spent.whole_copies() <= 2);
    CHECK(spent.bytes() <= 4 * kTableBytes);
    for (size_t i = 0; i < open.size(); ++i) REQUIRE(open[i].values() == seen[i]);
  }
}

ENGINE_TEST("a cache of keys grows in place under slices of what it holds", "[values]") {
  constexpr int64_t kLayers = 3;
  constexpr int64_t kHeads = 4;
  constexpr int64_t kTokens = 100;
  const Array cache = zeros({kLayers, kHeads, kTokens, 8});
  const int64_t cache_bytes = size_of(cache.shape()) * 4;
  const Spending spent;
  std::vector<Array> open;
  for (int64_t token = 0; token < kTokens; ++token) {
    for (int64_t layer = 0; layer < kLayers; ++layer) {
      const Ints stops{layer + 1, kHeads, token + 1};
      in_place("set_slice", {cache, token + 1, Ints{layer, 0, token}, stops});
      open.push_back(call("transpose", {call("slice", {cache, Ints{layer, 0, 0}, stops})}));
    }
  }
  CHECK(spent.whole_copies() == 1);
  CHECK(spent.bytes() <= cache_bytes * 5 / 4);
  for (size_t i = 0; i < open.size(); ++i) {
    const int64_t tokens = static_cast<int64_t>(i) / kLayers + 1;
    CHECK_VALUES(call("sum", {open[i]}), static_cast<double>(kHeads * 4 * tokens * (tokens + 1)));
  }
}

ENGINE_TEST("no order of slices and writes changes an open slice", "[values]") {
  Random random("open slices");
  int64_t writes_in_place = 0;
  for (int trial = 0; trial < 60; ++trial) {
    Array x(uniform(random, {12, 10, 9}));
    std::vector<std::pair<Array, Values>> open;
    for (int turn = 0; turn < 40; ++turn) {
      Ints starts;
      Ints stops;
      Ints steps;
      for (const int64_t size : x.shape()) {
        steps.push_back(random.pick({1, 1, 1, 2, -1}));
        starts.push_back(random.integer(0, size - 1));
        stops.push_back(starts.back() + steps.back() * random.integer(1, size));
      }
      if (random.one_in(2)) {
        Array part = call("slice", {x, starts, stops, steps});
        Values values = part.values();
        open.emplace_back(std::move(part), std::move(values));
      } else {
        const Args write{x, 100 + turn, starts, stops, steps};
        const Values expected = call("set_slice", write).values();
        const Spending spent;
        in_place("set_slice", write);
        if (!open.empty() && spent.whole_copies() == 0) ++writes_in_place;
        REQUIRE(x.values() == expected);
      }
      // The same storage is then seen through other axes.
      if (random.one_in(10)) x = call("transpose", {x});
      if (random.one_in(10)) x = call("reshape", {x, random.one_in(2) ? Ints{30, 36} : Ints{-1}});
      if (!open.empty() && random.one_in(4)) open.erase(open.begin());
      for (const auto& [part, values] : open) REQUIRE(part.values() == values);
    }
  }
  CHECK(writes_in_place > 100);
}

}  // namespace
}  // namespace tenon::test
