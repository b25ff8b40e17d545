/* The timed networks, as bench/pytorch_networks.py and time_pytorch.py build them. */
#ifndef TENON_GPU_CHECK_NETWORKS_H
#define TENON_GPU_CHECK_NETWORKS_H

#include "trainer.h"

/* "mlp", "lenet", "resnet20", "resnet50", "resnet50-imagenet" or "bert"; otherwise NULL.
 * "resnet50-standard", whose convolutions have no biases, is there for its count of launches. */
const Network* find_network(const char* name);

#endif
