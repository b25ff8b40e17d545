// Compiles CUDA source into a shared object for the host. Safe to call from several threads.
#pragma once

#include <string>

namespace sim {

// `macros` are #define lines. Returns nothing, and fills the log, if the source does not compile.
std::string compile_for_host(const std::string& source, const std::string& name,
                             const std::string& macros, std::string& log);

}  // namespace sim
