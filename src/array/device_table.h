// Finds the back end behind a device. src/runtime fills the table before anything else runs.
#pragma once

#include <functional>

#include "array/backend.h"

namespace tn {

struct GpuReport;  // in diagnostics/gpu_report.h

// Told of each step that a faulty library could crash in, such as "loading FILE". May be empty.
using Checkpoint = std::function<void(const GpuReport& so_far, const std::string& step)>;

// The GPUs, which are looked for only when somebody asks.
class GpuProvider {
 public:
  virtual ~GpuProvider() = default;
  // The usable ones, from index 0 up to the first that is not.
  virtual int count() = 0;
  virtual int count_present() = 0;
  // Throws kDeviceUnavailable with the cause.
  virtual Backend& backend(int index) = 0;
  virtual void add_path(std::string_view paths) = 0;
  // Searches if need be, and tests every card.
  virtual GpuReport examine(const Checkpoint& checkpoint) = 0;
};

// Both must outlive every tensor.
void fill_device_table(Backend& cpu, GpuProvider& gpus);

// A GPU gives the CPU's back end only under Switch::kGpuFallback.
Backend& backend_for(Device device);
GpuProvider& gpus();

}  // namespace tn
