// Checks that all ranks are making the same call. MPI does not: unequal counts give it a crash, an
// error, or success on some ranks.
#pragma once

#include <string>
#include <vector>

#include "distributed/communicator.h"

namespace tn::distributed {

// Each rank's text, in the order of the ranks.
std::vector<std::string> gather_texts(Communicator& communicator, const std::string& mine);

// Throws kState on every rank, with the first line that differs, unless all give the same text.
void agree(Communicator& communicator, const std::string& call);

}  // namespace tn::distributed
