// The profiler.
#include "diagnostics/profile.h"

#include "capi/guard.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

tn_status tn_profile_start(void) { return guard(__func__, profile::start); }

tn_status tn_profile_stop(void) { return guard(__func__, profile::stop); }

tn_status tn_profile_report(char* text, int64_t capacity, int64_t* length) {
  return guard(__func__, [&] { give_text(profile::report(), text, capacity, length); });
}

tn_status tn_profile_write_trace(const char* path) {
  return guard(__func__, [&] { profile::write_trace(&pointee(path, "path")); });
}
