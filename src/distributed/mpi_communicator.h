// The transport over MPI.
#pragma once

#include <memory>

#include "distributed/communicator.h"
#include "distributed/mpi_library.h"

namespace tn::distributed {

// Starts MPI, unless the host program has, and waits for the other ranks to do so.
std::unique_ptr<Communicator> connect(MpiLibrary mpi);

}  // namespace tn::distributed
