// A storage's id and version, which tell a cache of derived data that it is stale.
#include <set>
#include <thread>

#include "array/compute.h"
#include "dispatch/dispatch.h"
#include "dispatch/registry.h"
#include "runtime/runtime.h"
#include "support/catch.h"

namespace tenon::test {
namespace {

tn::VariablePtr variable_of_ones() {
  tn::start_runtime();
  return std::make_shared<tn::Variable>(
      tn::full({4}, 1, tn::DType::kFloat32, tn::backend_for(tn::Device::cpu())));
}

// The same pair means the same contents.
std::pair<uint64_t, uint64_t> identity(const tn::VariablePtr& array) {
  const tn::Value value = array->snapshot(false);
  return {value.storage.id(), value.storage.version()};
}

// A null array stands for an argument that is left out, and a number follows the arrays.
void call(const char* op, const std::vector<tn::VariablePtr>& arrays, bool in_place) {
  std::vector<tn::Argument> arguments(arrays.size() + 1);
  for (size_t i = 0; i < arrays.size(); ++i) {
    arguments[i].kind = arrays[i] != nullptr ? tn::Kind::kArray : tn::Kind::kNone;
    arguments[i].array = arrays[i];
  }
  arguments.back().kind = tn::Kind::kFloat;
  arguments.back().real = 0.5;
  tn::dispatch(tn::Registry::get().find(op), arguments, {.in_place = in_place});
}

TEST_CASE("a storage's version grows with each kind of write, and not with a read") {
  const tn::VariablePtr weight = variable_of_ones();
  auto before = identity(weight);
  call("multiply", {weight}, false);
  CHECK((identity(weight) == before));

  const auto check_written = [&] {
    const auto after = identity(weight);
    CHECK(after.first == before.first);
    CHECK(after.second > before.second);
    before = after;
  };
  call("multiply", {weight}, true);
  check_written();
  call("sgd_update", {weight, variable_of_ones(), nullptr}, false);
  check_written();
  const float values[4] = {1, 2, 3, 4};
  tn::write_from_host(*weight, values);
  check_written();
}

TEST_CASE("no two buffers have one id, though they come to share an address") {
  // More than a thread takes at once.
  constexpr size_t kBuffers = 70000;
  tn::start_runtime();
  tn::Backend& cpu = tn::backend_for(tn::Device::cpu());
  std::vector<uint64_t> ids[2];
  const auto make_buffers = [&](std::vector<uint64_t>& made) {
    while (made.size() < kBuffers) made.push_back(tn::Storage(cpu, 64).id());
  };
  std::thread other([&] { make_buffers(ids[1]); });
  make_buffers(ids[0]);
  other.join();
  std::set<uint64_t> distinct(ids[0].begin(), ids[0].end());
  distinct.insert(ids[1].begin(), ids[1].end());
  CHECK(distinct.size() == 2 * kBuffers);
}

}  // namespace
}  // namespace tenon::test
