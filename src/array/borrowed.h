// Memory that belongs to someone else. Its storage is never exclusive, so nothing writes to it.
// Its owner may, though, so the storage's id and version say nothing about its contents.
#pragma once

#include "array/tensor.h"

namespace tn {

struct Loan {
  const std::byte* data;
  // Called when the last tensor on the memory has gone.
  void (*give_back)(void* context);
  void* context;
};

// If this throws, the loan is not given back.
Storage borrow(Backend& backend, const Loan& loan);

}  // namespace tn
