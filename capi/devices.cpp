// Devices, the CPU's settings, and memory.
#include "array/derived.h"
#include "array/device_table.h"
#include "capi/guard.h"
#include "cpu/simd/target.h"
#include "cpu/thread_pool.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

static_assert(static_cast<int>(Stat::kLayoutCopies) == TN_STAT_LAYOUT_COPIES);

namespace {

Backend& backend_of(tn_device device) { return backend_for(Device::from_code(device)); }

// For a function that returns text, and so has no status to fail with.
const char* text_or_empty(const char* context, const char* (*source)()) {
  const char* result = "";
  guard(context, [&] { result = source(); });
  return result;
}

}  // namespace

tn_status tn_gpu_count(int32_t* count) {
  return guard(__func__, [&] { pointee(count, "count") = gpus().count(); });
}

tn_status tn_device_check(tn_device device) {
  return guard(nullptr, [&] { backend_of(device); });
}

tn_status tn_device_synchronize(tn_device device) {
  return guard(__func__, [&] { backend_of(device).synchronize(); });
}

tn_status tn_cpu_threads(int32_t* count) {
  return guard(__func__, [&] { pointee(count, "count") = cpu::thread_count(); });
}

tn_status tn_cpu_set_threads(int32_t count) {
  return guard(__func__, [&] { cpu::set_thread_count(count); });
}

const char* tn_cpu_simd_targets(void) { return text_or_empty(__func__, cpu::usable_target_names); }

const char* tn_cpu_simd(void) { return text_or_empty(__func__, cpu::active_target_name); }

tn_status tn_cpu_set_simd(const char* target) {
  return guard(__func__, [&] { cpu::set_active_target(&pointee(target, "target")); });
}

tn_status tn_memory_stat(tn_device device, tn_stat stat, int64_t* value) {
  return guard(__func__, [&] {
    require(stat >= 0 && stat < static_cast<tn_stat>(Stat::kCount), "unknown stat ", stat);
    pointee(value, "value") = backend_of(device).allocator().stat(static_cast<Stat>(stat));
  });
}

tn_status tn_memory_reset_peak(tn_device device) {
  return guard(__func__, [&] { backend_of(device).allocator().reset_peak(); });
}

tn_status tn_memory_trim(tn_device device) {
  return guard(__func__, [&] {
    Allocator& allocator = backend_of(device).allocator();
    drop_all_derived();
    allocator.trim();
  });
}

tn_status tn_memory_set_limit(tn_device device, int64_t bytes) {
  return guard(__func__, [&] { backend_of(device).allocator().set_limit(bytes); });
}
