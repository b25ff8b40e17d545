// The one way into an op: checks arguments against the schema, takes snapshots, checks devices,
// locks what is written, and decides what is recorded.
#pragma once

#include "dispatch/op.h"

namespace tn {

struct CallOptions {
  bool record = false;
  bool in_place = false;
};

// There are no more arguments than parameters. Errors come out with the op's name in front.
Results dispatch(const Op& op, std::span<const Argument> arguments, CallOptions options);

// Replaces an array's elements from row-major host memory, as an unrecorded write.
void write_from_host(Variable& array, const void* host);

}  // namespace tn
