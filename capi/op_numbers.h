// Ops by number. The numbers start high, so that 0 or a count passed by mistake names no op.
#pragma once

#include "dispatch/registry.h"
#include "tenon/tenon.h"

namespace tn::capi {

inline constexpr tn_op kFirstOp = 0x4f500000;

inline tn_op number_of(const Op& op) {
  return kFirstOp + static_cast<tn_op>(&op - Registry::get().ops().data());
}

inline const Op& op_for(tn_op number) {
  const std::span<const Op> ops = Registry::get().ops();
  require(number >= kFirstOp && number - kFirstOp < std::ssize(ops), "unknown op number ", number,
          ": get one from tn_op_find or tn_op_at");
  return ops[number - kFirstOp];
}

}  // namespace tn::capi
