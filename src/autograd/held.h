// Graphs that a backward pass has gone through but not released, so that another pass can share
// their ops. They are held weakly, and still go with the last array that was computed from them.
#pragma once

#include "autograd/node.h"

namespace tn {

void hold(const NodePtr& node);

// Releases every held node, as its pass would have done.
void release_held();

// The same, and from now on their values count as constants. That includes the nodes which
// release_held() has released since the last call.
void retire_held();

}  // namespace tn
