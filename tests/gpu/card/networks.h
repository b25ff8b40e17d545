/* The four reference networks, as bench/pytorch_networks.py builds them. */
#ifndef TENON_GPU_CHECK_NETWORKS_H
#define TENON_GPU_CHECK_NETWORKS_H

#include "trainer.h"

/* "mlp", "lenet", "resnet20" or "resnet50"; otherwise NULL. */
const Network* find_network(const char* name);

#endif
