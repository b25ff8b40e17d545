#include "diagnostics/profile.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"

namespace tn::profile {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::nanoseconds;

// An op, and whether it is its gradient that ran.
using Activity = std::pair<std::string_view, bool>;

struct Total {
  int64_t calls = 0;
  Nanoseconds time{};
};

struct TracedCall {
  Activity activity;
  std::string arrays;
  int thread;
  Nanoseconds start;
  Nanoseconds duration;
  std::vector<TimedKernel> kernels;
};

struct Records {
  std::mutex mutex;
  Clock::time_point started;
  Clock::time_point stopped;
  std::map<Activity, Total> totals;
  std::map<Activity, Total> gpu_kernels;
  std::vector<TracedCall> calls;
  size_t kernels = 0;  // in all the calls
};

// The kernels of this thread's innermost Span.
thread_local std::vector<TimedKernel>* open_kernels = nullptr;

// Never destroyed: it is read while the process exits.
Records& records() {
  static Records& instance = *new Records;
  return instance;
}

int thread_number() {
  static std::atomic<int> threads{0};
  thread_local const int number = ++threads;
  return number;
}

std::string name_of(const Activity& activity) {
  return text(activity.first, activity.second ? " backward" : "");
}

// value / 10^decimals. In integers, since printf would follow the host program's locale.
std::string fixed_point(int64_t value, size_t decimals) {
  int64_t unit = 1;
  for (size_t i = 0; i < decimals; ++i) unit *= 10;
  return text(value / unit, ".", std::string_view(std::to_string(unit + value % unit)).substr(1));
}

std::string table_row(std::string name, std::initializer_list<std::string> cells) {
  constexpr size_t kNameWidth = 28;
  constexpr size_t kCellWidth = 12;
  name.resize(std::max(name.size(), kNameWidth), ' ');
  for (const std::string& cell : cells)
    name.append(kCellWidth + 1 - std::min(cell.size(), kCellWidth), ' ') += cell;
  return name + "\n";
}

// Appends the rows, the most costly first, and gives their sum.
Total append_table(std::string& table, const char* heading,
                   const std::map<Activity, Total>& totals) {
  std::vector<std::pair<Activity, Total>> rows(totals.begin(), totals.end());
  std::ranges::stable_sort(rows, std::greater<>(), [](const auto& row) { return row.second.time; });
  Total sum;
  for (const auto& [activity, total] : rows) sum = {sum.calls + total.calls, sum.time + total.time};

  table += table_row(heading, {"calls", "total ms", "us a call", "share"});
  for (const auto& [activity, total] : rows) {
    const int64_t time = total.time.count();
    table += table_row(
        name_of(activity),
        {text(total.calls), fixed_point(time / 1000, 3), fixed_point(time / total.calls / 100, 1),
         fixed_point(1000 * time / std::max<int64_t>(sum.time.count(), 1), 1) + "%"});
  }
  return sum;
}

// Kernels are arguments of their op's event, so that the events stay one for each op.
std::string kernels_argument(const TracedCall& call, Clock::time_point origin) {
  std::string list;
  for (const TimedKernel& kernel : call.kernels) {
    list += text(list.empty() ? "" : ",", R"({"kernel":")", kernel.name, R"(","ts":)",
                 fixed_point(Nanoseconds(kernel.start - origin).count(), 3), R"(,"dur":)",
                 fixed_point(kernel.duration.count(), 3), "}");
  }
  return list.empty() ? list : text(R"("kernels":[)", list, "],");
}

const std::string& trace_path() {
  static const std::string& path = *new std::string(environment("TENON_PROFILE"));
  return path;
}

void finish_at_exit() noexcept {
  try {
    stop();
    std::fputs(report().c_str(), stderr);
    write_trace(trace_path());
  } catch (const std::exception& error) {
    log(LogLevel::kError, "TENON_PROFILE: ", error.what());
  }
}

}  // namespace

void start() {
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  all.totals.clear();
  all.gpu_kernels.clear();
  all.calls.clear();
  all.kernels = 0;
  all.started = Clock::now();
  is_profiling = true;
}

void stop() {
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  if (is_profiling.exchange(false)) all.stopped = Clock::now();
}

std::string report() {
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  std::string table;
  const Total sum = append_table(table, "op", all.totals);
  const Nanoseconds elapsed = (is_running() ? Clock::now() : all.stopped) - all.started;
  table += text(sum.calls, " calls took ", fixed_point(sum.time.count() / 1000, 3), " ms of the ",
                fixed_point(elapsed.count() / 1000, 3), " ms profiled.\n");
  if (sum.calls > std::ssize(all.calls))
    table += text("The trace holds the first ", all.calls.size(), " of them.\n");
  if (!all.gpu_kernels.empty()) append_table(table += "\n", "GPU kernel", all.gpu_kernels);
  return table;
}

// Nothing in the text needs escaping: it is all names of ops, of kernels, of parameters and of
// dtypes, and numbers.
void write_trace(const std::string& path) {
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  errno = 0;
  std::ofstream file(std::filesystem::path(std::u8string(path.begin(), path.end())),
                     std::ios::binary);
  file << R"({"displayTimeUnit":"ms","traceEvents":[)";
  const char* separator = "\n";
  for (const TracedCall& call : all.calls) {
    file << text(std::exchange(separator, ",\n"), R"({"name":")", name_of(call.activity),
                 R"(","ph":"X","pid":1,"tid":)", call.thread, R"(,"ts":)",
                 fixed_point(call.start.count(), 3), R"(,"dur":)",
                 fixed_point(call.duration.count(), 3), R"(,"args":{)",
                 kernels_argument(call, all.started), R"("arrays":")", call.arrays, R"("}})");
  }
  file << "\n]}\n";
  file.close();
  if (!file)
    fail(ErrorKind::kIo, "cannot write the trace to ", in_quotes(path), ": ",
         std::generic_category().message(errno));
}

void start_from_environment() {
  if (trace_path().empty()) return;
  start();
  std::atexit(finish_at_exit);
}

void note_kernel(const char* name, Clock::time_point start) {
  if (open_kernels == nullptr || open_kernels->size() == kMostTracedCalls) return;
  open_kernels->push_back({name, start, Clock::now() - start});
}

void note_gpu_kernel(const char* name, Clock::time_point start) {
  const Nanoseconds duration = Clock::now() - start;
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  Total& total = all.gpu_kernels[{name, false}];
  total = {total.calls + 1, total.time + duration};
}

Span::Span(const char* op, bool is_gradient, std::string arrays)
    : op_(op),
      is_gradient_(is_gradient),
      arrays_(std::move(arrays)),
      outer_kernels_(std::exchange(open_kernels, &kernels_)),
      start_(Clock::now()) {}

Span::~Span() {
  const Nanoseconds duration = Clock::now() - start_;
  open_kernels = outer_kernels_;
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  if (!is_running() || start_ < all.started) return;
  try {
    const Activity activity{op_, is_gradient_};
    Total& total = all.totals[activity];
    total = {total.calls + 1, total.time + duration};
    if (all.calls.size() < kMostTracedCalls) {
      if (all.kernels + kernels_.size() > kMostTracedCalls) kernels_ = std::vector<TimedKernel>();
      all.kernels += kernels_.size();
      all.calls.push_back({activity, std::move(arrays_), thread_number(), start_ - all.started,
                           duration, std::move(kernels_)});
    }
  } catch (const std::bad_alloc&) {
    // The op has done its work, so it must not fail. The report says that the trace is short.
  }
}

}  // namespace tn::profile
