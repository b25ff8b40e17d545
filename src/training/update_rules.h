// What an optimiser needs to know of each fused update op.
#pragma once

#include <string_view>
#include <vector>

namespace tn::training {

// A setting, or a number that an op takes, by name.
struct Number {
  std::string_view name;
  double value;
};
using Numbers = std::vector<Number>;

struct UpdateRule {
  std::string_view name;
  std::string_view op;
  // The op's parameters that hold state for each weight, and start as zeros.
  std::vector<std::string_view> state;
  // With their defaults.
  Numbers settings;
  // The op's numbers at a step, which counts from 1.
  Numbers (*numbers)(const Numbers& settings, int64_t step);
};

const UpdateRule& update_rule(std::string_view name);

// 0 for a name that is not there.
double value_of(const Numbers& numbers, std::string_view name);

// Refuses a setting that the rule lacks, and a value outside the setting's range.
void change_setting(const UpdateRule& rule, Numbers& settings, std::string_view name, double value);

}  // namespace tn::training
