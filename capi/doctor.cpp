// Switches, the search for CUDA, and the doctor's report.
#include "diagnostics/doctor.h"

#include "array/device_table.h"
#include "base/files.h"
#include "base/switches.h"
#include "capi/guard.h"
#include "distributed/job.h"
#include "distributed/launcher.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

ReportForm form_of(uint32_t flags) {
  check_flags(flags, TN_DOCTOR_JSON | TN_DOCTOR_VERBOSE);
  if ((flags & TN_DOCTOR_JSON) != 0) return ReportForm::kJson;
  return (flags & TN_DOCTOR_VERBOSE) != 0 ? ReportForm::kVerbose : ReportForm::kBrief;
}

MpiReport examine_mpi() {
  using enum distributed::MpiFamily;
  MpiReport report;
  if (const std::string named = environment("TENON_MPI_LIBRARY"); !named.empty()) {
    report.libraries.push_back({"TENON_MPI_LIBRARY", named});
  }
  for (const distributed::MpiFamily family : {kOpenMpi, kMpich, kStandard}) {
    if (const std::optional<Path> path = distributed::find_library(family)) {
      report.libraries.push_back({distributed::name_of(family), to_utf8(*path)});
    }
  }
  if (const auto launcher = distributed::find_launcher()) {
    report.launcher = text(launcher->name, " (", launcher->evidence, ")");
  }
  if (const auto* job = distributed::Job::joined()) report.in_use = job->place().library;
  return report;
}

Diagnosis diagnosis_of(GpuReport gpus) {
  return {tn_version(), tn_abi_version(), std::move(gpus), examine_mpi()};
}

}  // namespace

tn_status tn_switch_set(const char* name, int32_t on) {
  return guard(__func__, [&] { set_switch(find_switch(&pointee(name, "name")), on != 0); });
}

tn_status tn_switch_get(const char* name, int32_t* on) {
  return guard(__func__,
               [&] { pointee(on, "on") = is_on(find_switch(&pointee(name, "name"))) ? 1 : 0; });
}

tn_status tn_gpu_count_present(int32_t* count) {
  return guard(__func__, [&] { pointee(count, "count") = gpus().count_present(); });
}

tn_status tn_cuda_add_path(const char* paths) {
  return guard(__func__, [&] {
    require(pointee(paths, "paths") != 0, "paths is empty");
    gpus().add_path(paths);
  });
}

tn_status tn_doctor_report(uint32_t flags, char* text, int64_t capacity, int64_t* length) {
  return guard(__func__, [&] {
    const ReportForm form = form_of(flags);
    give_text(render(diagnosis_of(gpus().examine({})), form), text, capacity, length);
  });
}

tn_status tn_doctor_write(uint32_t flags, const char* path, int32_t* working) {
  return guard(__func__, [&] {
    const ReportForm form = form_of(flags);
    const Path file = to_path(&pointee(path, "path"));
    pointee(working, "working") = 0;
    const auto write = [&](const Diagnosis& diagnosis) {
      write_atomically(file, [&](std::ostream& out) { out << render(diagnosis, form); });
    };
    const auto checkpoint = [&](const GpuReport& so_far, const std::string& step) {
      try {
        write(diagnosis_of(after_crash(so_far, step)));
      } catch (const Error&) {
        // The search would blame a library for this. The last write reports it.
      }
    };
    const Diagnosis diagnosis = diagnosis_of(gpus().examine(checkpoint));
    write(diagnosis);
    *working = diagnosis.working_gpus();
  });
}
