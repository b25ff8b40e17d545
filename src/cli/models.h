// The commands `model` and `run`. Both throw std::invalid_argument for a slip in their words.
#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace tenon::cli {

/// Gives the exit status, which is 0 only if the model will run.
int describe_model(std::ostream& out, const std::vector<std::string>& given);

void run_model(std::ostream& out, const std::vector<std::string>& given);

}  // namespace tenon::cli
