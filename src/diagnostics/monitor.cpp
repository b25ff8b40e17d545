#include "diagnostics/monitor.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"

namespace tn {
namespace {

// So that a program that never ends a step does not fill the memory.
constexpr size_t kMostReadingsOfOps = 100'000;
constexpr const char* kGradientSuffix = ".grad";

struct OpReaders {
  std::mutex mutex;
  std::vector<std::weak_ptr<Monitor>> monitors;
};

// Never destroyed: other threads may still run ops while the process exits.
OpReaders& op_readers() {
  static OpReaders& instance = *new OpReaders;
  return instance;
}

std::vector<std::shared_ptr<Monitor>> live_op_readers() {
  std::vector<std::shared_ptr<Monitor>> live;
  const std::lock_guard lock(op_readers().mutex);
  for (const std::weak_ptr<Monitor>& weak : op_readers().monitors) {
    if (auto monitor = weak.lock()) live.push_back(std::move(monitor));
  }
  return live;
}

// Only the latest star is ever retried, so no pattern takes more than quadratic time.
bool matches_alternative(std::string_view pattern, std::string_view name) {
  size_t at = 0;
  size_t star = std::string_view::npos;
  size_t star_end = 0;
  for (size_t i = 0; i < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = at++;
      star_end = i;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == name[i])) {
      ++at;
      ++i;
    } else if (star != std::string_view::npos) {
      at = star + 1;
      i = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

bool matches(std::string_view pattern, std::string_view name) {
  while (true) {
    const size_t bar = pattern.find('|');
    if (matches_alternative(pattern.substr(0, bar), name)) return true;
    if (bar == std::string_view::npos) return false;
    pattern.remove_prefix(bar + 1);
  }
}

// printf would follow the host program's locale.
std::string rounded(double value) {
  constexpr int kDigits = 4;
  if (std::isnan(value)) return "-";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value,
                                       std::chars_format::general, kDigits)
                             .ptr};
}

std::string printable(const std::string& name) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  return std::ranges::any_of(name, is_control) ? in_quotes(name) : name;
}

}  // namespace

std::shared_ptr<Monitor> Monitor::make(int64_t interval, std::string pattern, bool reads_ops) {
  require(interval > 0, "interval is ", interval, ", but must be at least 1");
  auto monitor = std::make_shared<Monitor>(interval, std::move(pattern), reads_ops);
  if (reads_ops) {
    const std::lock_guard lock(op_readers().mutex);
    std::erase_if(op_readers().monitors, [](const auto& weak) { return weak.expired(); });
    op_readers().monitors.push_back(monitor);
  }
  return monitor;
}

Monitor::Monitor(int64_t interval, std::string pattern, bool reads_ops)
    : interval_(interval), pattern_(std::move(pattern)), reads_ops_(reads_ops) {
  if (is_reading_ops()) ++reading_ops;
}

Monitor::~Monitor() {
  if (is_reading_ops()) --reading_ops;
}

void Monitor::watch(const std::string& name, const VariablePtr& array) {
  const std::lock_guard lock(mutex_);
  std::erase_if(watched_,
                [&](const auto& entry) { return entry.first == name || entry.second.expired(); });
  watched_.emplace_back(name, array);
}

void Monitor::observe(const std::string& name, const Tensor& tensor) {
  std::unique_lock lock(mutex_);
  if (!is_due() || !matches(pattern_, name)) return;
  const int64_t step = step_;
  lock.unlock();
  const Summary summary = summarize(tensor);
  lock.lock();
  if (step == step_) taken_.push_back({name, step, summary});
}

void Monitor::read_watched() {
  std::unique_lock lock(mutex_);
  if (!is_due()) return;
  const auto watched = watched_;
  lock.unlock();
  for (const auto& [name, weak] : watched) {
    const VariablePtr array = weak.lock();
    if (array == nullptr) continue;
    observe(name, array->snapshot(false));
    if (array->describe().requires_grad) {
      observe(name + kGradientSuffix, array->gradient()->snapshot(false));
    }
  }
}

Monitor::Readings Monitor::end_step() {
  read_watched();
  const std::lock_guard lock(mutex_);
  finished_ = std::make_shared<std::vector<Reading>>(std::exchange(taken_, {}));
  calls_.clear();
  nodes_.clear();
  const bool was_reading = is_reading_ops();
  ++step_;
  reading_ops += static_cast<int>(is_reading_ops()) - static_cast<int>(was_reading);
  return finished_;
}

Monitor::Readings Monitor::readings() const {
  const std::lock_guard lock(mutex_);
  return finished_;
}

void Monitor::read_op(const std::string& op, const std::vector<Output>& outputs) {
  std::unique_lock lock(mutex_);
  if (!is_due() || std::max(taken_.size(), nodes_.size()) >= kMostReadingsOfOps) return;
  const std::string call = text(op, "#", ++calls_[op]);
  for (const auto& [suffix, value, array] : outputs) {
    std::string name = call + suffix + kGradientSuffix;
    if (value.tracked() && matches(pattern_, name)) {
      nodes_.emplace(value.node.get(), NamedNode{value.node, std::move(name)});
    }
  }
  lock.unlock();
  for (const auto& [suffix, value, array] : outputs) observe(call + suffix, value);
}

void Monitor::read_gradient(const Node& node, const Tensor& grad) {
  std::vector<std::string> names;
  std::unique_lock lock(mutex_);
  if (taken_.size() >= kMostReadingsOfOps) return;
  for (auto [entry, end] = nodes_.equal_range(&node); entry != end; ++entry) {
    names.push_back(entry->second.name);
  }
  lock.unlock();
  for (const std::string& name : names) observe(name, grad);
}

void Monitor::show_op(const std::string& op, const std::vector<Output>& outputs) {
  for (const auto& monitor : live_op_readers()) monitor->read_op(op, outputs);
}

void Monitor::show_gradient(const Node& node, const Tensor& grad) {
  for (const auto& monitor : live_op_readers()) monitor->read_gradient(node, grad);
}

std::string report(const std::vector<Monitor::Reading>& readings) {
  constexpr size_t kCellWidth = 11;
  if (readings.empty()) return "";
  const std::string title = text("step ", readings[0].step);
  size_t width = title.size();
  for (const auto& reading : readings) width = std::max(width, printable(reading.name).size());
  const auto row = [&](std::string name, std::initializer_list<std::string> cells) {
    name.resize(width, ' ');
    for (const std::string& cell : cells) {
      name.append(kCellWidth + 1 - std::min(cell.size(), kCellWidth), ' ') += cell;
    }
    return name + "\n";
  };
  std::string table = row(title, {"size", "rms", "min", "max", "nan", "inf"});
  for (const auto& [name, step, summary] : readings) {
    table +=
        row(printable(name), {text(summary.size), rounded(summary.rms), rounded(summary.min),
                              rounded(summary.max), text(summary.nans), text(summary.infinities)});
  }
  return table;
}

}  // namespace tn
