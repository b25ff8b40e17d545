// Reads an op's signature, once, when the registry is built.
#pragma once

#include "dispatch/registry.h"

namespace tn {

// Sets the op's name, parameters and schema text. Its result count must be set already.
void parse_signature(std::string_view signature, std::span<const Registry::ParamType> types,
                     Op& op);

}  // namespace tn
