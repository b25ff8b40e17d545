// Joining a job of several processes, and the collectives.
#include "capi/guard.h"
#include "capi/handles.h"
#include "distributed/collectives.h"
#include "distributed/job.h"
#include "graph/export/tracer.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

static_assert(static_cast<int>(distributed::Combination::kMax) == TN_REDUCE_MAX);

tn_status tn_job_join(tn_job_info* info) {
  return guard(__func__, [&] {
    tn_job_info& out = pointee(info, "info");
    const distributed::Place& place = distributed::Job::join().place();
    out = {place.library.c_str(), place.rank, place.size, place.local_rank, place.local_size};
  });
}

tn_status tn_job_all_reduce(const tn_array* handles, int32_t n_arrays, tn_reduction reduction) {
  return guard(__func__, [&] {
    require(reduction >= TN_REDUCE_SUM && reduction <= TN_REDUCE_MAX, "unknown reduction ",
            reduction);
    distributed::all_reduce(variables(handles, n_arrays, "arrays"),
                            static_cast<distributed::Combination>(reduction));
  });
}

tn_status tn_job_broadcast(const tn_array* handles, int32_t n_arrays, int32_t root) {
  return guard(__func__,
               [&] { distributed::broadcast(variables(handles, n_arrays, "arrays"), root); });
}

tn_status tn_job_all_gather(tn_array array, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    const Value value = arrays().get(array)->snapshot(false);
    graph::exporting::note_elements_read(value);
    handle = arrays().add(std::make_shared<Variable>(distributed::all_gather(value)));
  });
}

tn_status tn_job_barrier(const char* label) {
  return guard(__func__, [&] { distributed::barrier(label == nullptr ? "" : label); });
}
