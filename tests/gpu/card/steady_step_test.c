/* Once it is warm, a resnet20 step only launches. The simulated GPU counts all that it is asked. */
#include <stdio.h>
#include <string.h>

#include "networks.h"
#include "simulator.h"

enum { BATCH = 2, CONVOLUTIONS = 21, WARM_UP_STEPS = 2 };

/* Fewer launches are welcome. More would cost a real card a few microseconds each. */
enum { MOST_LAUNCHES_WITH_CUDNN = 230, MOST_LAUNCHES_WITHOUT_CUDNN = 355 };

typedef struct {
  const char* name;
  long long wanted;
  long long before;
} Counter;

static bool has_failed;

static void expect(const char* name, long long counted, long long wanted) {
  if (counted == wanted) return;
  printf("%s is %lld, not %lld\n", name, counted, wanted);
  has_failed = true;
}

static void check_steady_step(Trainer* trainer, bool uses_cudnn) {
  const SimulatorCount count = find_simulator();
  for (int step = 0; step < WARM_UP_STEPS; ++step) trainer_step(trainer);
  trainer_loss(trainer);

  Counter counters[] = {
      {"cudnnConvolutionForward", uses_cudnn ? CONVOLUTIONS : 0},
      {"cudnnGetConvolutionForwardAlgorithm_v7", 0},
      {"cudnnCreateTensorDescriptor", 0},
      {"cuMemAlloc_v2", 0},
      {"cuMemFree_v2", 0},
      {"cuMemHostAlloc", 0},
      {"nvrtcCompileProgram", 0},
      {"cuModuleLoadData", 0},
      {"cuModuleGetFunction", 0},
      {"cuMemcpyHtoDAsync_v2", 0},
      {"cuMemcpyDtoHAsync_v2", 0},
      {"synchronizations", 0},
  };
  Counter* const end = counters + sizeof counters / sizeof *counters;
  for (Counter* each = counters; each != end; ++each) each->before = count(each->name);
  const long long earlier_launches = count("launches");
  trainer_step(trainer);
  for (const Counter* each = counters; each != end; ++each) {
    expect(each->name, count(each->name) - each->before, each->wanted);
  }

  const long long waits = count("synchronizations");
  trainer_loss(trainer);
  expect("the waits of one read", count("synchronizations") - waits, 1);
  /* The read has launched the last updates. */
  const long long launches = count("launches") - earlier_launches;
  const int most = uses_cudnn ? MOST_LAUNCHES_WITH_CUDNN : MOST_LAUNCHES_WITHOUT_CUDNN;
  printf("a step makes %lld launches, and may make %d\n", launches, most);
  expect("whether the launches are within the bound", launches <= most, 1);
  expect("whether launches are counted", launches >= CONVOLUTIONS, 1);
  expect("the number of broken rules", count("errors"), 0);
}

int main(int argc, char** argv) {
  check(tn_device_check(TN_GPU(0)));
  if (argc != 2 || find_simulator() == NULL) {
    puts("usage, on the simulated GPU: TENON_CUDNN=N tenon_steady_step_test N");
    return 2;
  }
  Trainer* trainer = trainer_create(find_network("resnet20"), BATCH, TN_GPU(0), false);
  check_steady_step(trainer, strcmp(argv[1], "1") == 0);
  /* A counter that never moves would pass every check above. */
  expect("whether allocations are counted", find_simulator()("cuMemAlloc_v2") > 0, 1);
  expect("whether loads are counted", find_simulator()("cuModuleLoadData") > 0, 1);
  trainer_free(trainer);
  return has_failed ? 1 : 0;
}
