/* Counts the launches of a steady training step at its full size. The simulated GPU takes the work
 * but does none of it, so this needs little time or memory. */
#include <stdio.h>
#include <stdlib.h>

#include "networks.h"
#include "simulator.h"

enum { WARM_UP_STEPS = 2 };

/* Queued updates count too. */
static long long launches_so_far(void) {
  check(tn_device_synchronize(TN_GPU(0)));
  return find_simulator()("launches");
}

int main(int argc, char** argv) {
  const Network* network = argc == 3 ? find_network(argv[1]) : NULL;
  const long long most = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
  check(tn_device_check(TN_GPU(0)));
  if (network == NULL || most < 1 || find_simulator() == NULL) {
    puts("usage, on the simulated GPU: tenon_count_launches NETWORK MOST_LAUNCHES");
    return 2;
  }
  set_simulator_fault("dry_run");
  Trainer* trainer = trainer_create(network, network->shape[0], TN_GPU(0), false);
  for (int step = 0; step < WARM_UP_STEPS; ++step) trainer_step(trainer);
  const long long before = launches_so_far();
  trainer_step(trainer);
  const long long launches = launches_so_far() - before;
  printf("a step of %s makes %lld launches, and may make %lld\n", network->name, launches, most);
  trainer_free(trainer);
  return launches > 0 && launches <= most && find_simulator()("errors") == 0 ? 0 : 1;
}
