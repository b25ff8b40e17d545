// Summaries of arrays, and monitors.
#include <cstdio>

#include "capi/guard.h"
#include "capi/handles.h"
#include "diagnostics/monitor.h"
#include "graph/export/tracer.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

struct Entry {
  std::shared_ptr<Monitor> monitor;
  bool prints;
};

HandleTable<Entry>& monitors() {
  static auto& table = *new HandleTable<Entry>("monitor", 0x4d);
  return table;
}

std::shared_ptr<Monitor> monitor_for(tn_monitor handle) { return monitors().get(handle)->monitor; }

tn_summary published(const Summary& summary) {
  return {summary.rms, summary.min, summary.max, summary.size, summary.nans, summary.infinities};
}

}  // namespace

tn_status tn_array_summarize(tn_array array, tn_summary* summary) {
  return guard(__func__, [&] {
    tn_summary& result = pointee(summary, "summary");
    const Value value = arrays().get(array)->snapshot(false);
    graph::exporting::note_elements_read(value);
    result = published(summarize(value));
  });
}

tn_status tn_monitor_create(int64_t interval, const char* pattern, uint32_t flags,
                            tn_monitor* out) {
  return guard(__func__, [&] {
    tn_monitor& handle = handle_slot(out);
    check_flags(flags, TN_MONITOR_OPS | TN_MONITOR_PRINT);
    handle = monitors().add(std::make_shared<Entry>(Entry{
        Monitor::make(interval, pattern != nullptr ? pattern : "*", (flags & TN_MONITOR_OPS) != 0),
        (flags & TN_MONITOR_PRINT) != 0}));
  });
}

tn_status tn_monitor_watch(tn_monitor monitor, const char* name, tn_array array) {
  return guard(__func__,
               [&] { monitor_for(monitor)->watch(&pointee(name, "name"), arrays().get(array)); });
}

tn_status tn_monitor_observe(tn_monitor monitor, const char* name, tn_array array) {
  return guard(__func__, [&] {
    monitor_for(monitor)->observe(&pointee(name, "name"), arrays().get(array)->snapshot(false));
  });
}

tn_status tn_monitor_step(tn_monitor monitor, int32_t* n_readings) {
  return guard(__func__, [&] {
    const std::shared_ptr<Entry> entry = monitors().get(monitor);
    const Monitor::Readings readings = entry->monitor->end_step();
    if (entry->prints) std::fputs(report(*readings).c_str(), stderr);
    if (n_readings != nullptr) *n_readings = static_cast<int32_t>(readings->size());
  });
}

tn_status tn_monitor_reading(tn_monitor monitor, int32_t index, tn_reading* reading) {
  return guard(__func__, [&] {
    const Monitor::Readings readings = monitor_for(monitor)->readings();
    require(index >= 0 && index < std::ssize(*readings), "index is ", index,
            ", but the step that ended last has ", readings->size(), " readings");
    const Monitor::Reading& found = (*readings)[index];
    pointee(reading, "reading") = {found.name.c_str(), found.step, published(found.summary)};
  });
}

tn_status tn_monitor_report(tn_monitor monitor, char* text, int64_t capacity, int64_t* length) {
  return guard(__func__, [&] {
    give_text(report(*monitor_for(monitor)->readings()), text, capacity, length);
  });
}

tn_status tn_monitor_free(tn_monitor monitor) {
  return guard(__func__, [&] { monitors().remove(monitor); });
}
