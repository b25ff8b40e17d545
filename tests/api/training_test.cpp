// Whole training steps: they learn, repeat bit for bit, and settle into reusing their memory.
#include <thread>

#include "support/checks.h"
#include "support/network.h"

namespace tenon::test {
namespace {

using Optimizer = Network::Optimizer;

std::vector<Bytes> state_after_training(uint64_t seed, Optimizer optimizer) {
  Network network(seed, optimizer);
  for (int step = 0; step < 4; ++step) network.step();
  return network.state();
}

ENGINE_TEST("a small network learns on every target", "[training]") {
  for (const Target& target : all_targets()) {
    for (const Optimizer optimizer : {Optimizer::kSgd, Optimizer::kAdam}) {
      INFO(target.name << (optimizer == Optimizer::kSgd ? ", SGD" : ", Adam"));
      target.select();
      Network network(suite_seed(), optimizer, target.device);
      CHECK(network.step().values()[0] > 1);  // guessing among four classes scores log(4)
      for (int step = 0; step < 20; ++step) network.step();
      CHECK(network.step().values()[0] < 0.2);
    }
  }
}

ENGINE_TEST("the same seed trains to the same bits with 1, 2 and 4 threads", "[training]") {
  for (const Target& target : all_targets()) {
    if (target.device != TN_CPU) continue;
    target.select();
    for (const Optimizer optimizer : {Optimizer::kSgd, Optimizer::kAdam}) {
      ok(tn_cpu_set_threads(1));
      const std::vector<Bytes> alone = state_after_training(suite_seed(), optimizer);
      for (const int threads : {2, 4}) {
        INFO(target.name << ", " << threads << " threads");
        ok(tn_cpu_set_threads(threads));
        CHECK((state_after_training(suite_seed(), optimizer) == alone));
      }
    }
  }
  CHECK((state_after_training(1, Optimizer::kSgd) != state_after_training(2, Optimizer::kSgd)));
}

ENGINE_TEST("two networks trained at once get the same bits as alone", "[training][threads]") {
  std::vector<Bytes> first;
  std::thread other([&] { first = state_after_training(1, Optimizer::kSgd); });
  const std::vector<Bytes> second = state_after_training(2, Optimizer::kAdam);
  other.join();
  CHECK((first == state_after_training(1, Optimizer::kSgd)));
  CHECK((second == state_after_training(2, Optimizer::kAdam)));
}

ENGINE_TEST("a steady training step copies no weight and asks the system for nothing",
            "[training]") {
  // With more threads, how many scratch buffers are in use at once depends on timing.
  ok(tn_cpu_set_threads(1));
  for (const Target& target : all_targets()) {
    for (const Optimizer optimizer : {Optimizer::kSgd, Optimizer::kAdam}) {
      INFO(target.name << (optimizer == Optimizer::kSgd ? ", SGD" : ", Adam"));
      target.select();
      Network network(suite_seed(), optimizer, target.device);
      // The loss outlives the update, as it does in a program that prints it.
      Array loss;
      for (int step = 0; step < 3; ++step) loss = network.step();
      const int64_t copies = memory_stat(TN_STAT_COPIES_ON_WRITE, target.device);
      const int64_t system_allocations = memory_stat(TN_STAT_SYSTEM_ALLOCATIONS, target.device);
      const std::string resources = resources_in_use();
      for (int step = 0; step < 3; ++step) loss = network.step();
      CHECK(memory_stat(TN_STAT_COPIES_ON_WRITE, target.device) == copies);
      if (kEngineCachesMemory) {
        CHECK(memory_stat(TN_STAT_SYSTEM_ALLOCATIONS, target.device) == system_allocations);
      }
      CHECK(resources_in_use() == resources);
    }
  }
}

}  // namespace
}  // namespace tenon::test
