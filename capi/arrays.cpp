// Making, reading, writing and freeing arrays.
#include "array/compute.h"
#include "array/device_table.h"
#include "capi/guard.h"
#include "capi/handles.h"
#include "diagnostics/format.h"
#include "dispatch/dispatch.h"
#include "graph/export/tracer.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

static_assert(kMaxRank == TN_MAX_RANK);
static_assert(static_cast<int>(DType::kBfloat16) == TN_BFLOAT16);

namespace {

void check_buffer(const void* data, int64_t bytes, DType dtype, const Dims& shape) {
  const int64_t needed = element_count(shape) * size_of(dtype);
  require(bytes == needed, "the buffer has ", bytes, " bytes, but ", dtype, " ", shape, " takes ",
          needed);
  require(data != nullptr || bytes == 0, "data is NULL, but ", bytes, " bytes are needed");
}

tn_array add_array(Tensor tensor) {
  return arrays().add(std::make_shared<Variable>(std::move(tensor)));
}

void read_elements(const Value& value, void* data, int64_t bytes) {
  check_buffer(data, bytes, value.dtype, value.shape);
  graph::exporting::note_elements_read(value);
  to_host(data, value);
}

}  // namespace

const char* tn_dtype_name(tn_dtype dtype) {
  return is_dtype(dtype) ? kDTypes[dtype].name : "unknown dtype";
}

int32_t tn_dtype_size(tn_dtype dtype) { return is_dtype(dtype) ? kDTypes[dtype].size : 0; }

tn_status tn_array_create(tn_dtype dtype, const int64_t* shape, int32_t rank, const void* data,
                          int64_t bytes, tn_device device, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    const DType type = to_dtype(dtype);
    const Dims sizes = to_shape(list(shape, rank, "shape"));
    const bool zeros = data == nullptr && bytes == 0;
    if (!zeros) check_buffer(data, bytes, type, sizes);
    Backend& backend = backend_for(Device::from_code(device));
    handle =
        add_array(zeros ? full(sizes, 0, type, backend) : from_host(data, sizes, type, backend));
  });
}

tn_status tn_array_read(tn_array array, void* data, int64_t bytes) {
  return guard(__func__, [&] { read_elements(arrays().get(array)->snapshot(false), data, bytes); });
}

tn_status tn_array_read_checked(tn_array array, tn_dtype dtype, void* data, int64_t bytes) {
  return guard(__func__, [&] {
    const Value value = arrays().get(array)->snapshot(false);
    const DType wanted = to_dtype(dtype);
    require(value.dtype == wanted, "the array holds ", value.dtype, ", but the buffer is for ",
            wanted, "; convert the array with astype");
    read_elements(value, data, bytes);
  });
}

tn_status tn_array_write(tn_array array, const void* data, int64_t bytes) {
  return guard(__func__, [&] {
    const VariablePtr variable = arrays().get(array);
    const Variable::Description description = variable->describe();
    check_buffer(data, bytes, description.dtype, description.shape);
    write_from_host(*variable, data);
  });
}

tn_status tn_array_to_device(tn_array array, tn_device device, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    const Value value = arrays().get(array)->snapshot(false);
    Backend& backend = backend_for(Device::from_code(device));
    if (&backend != &value.backend()) graph::exporting::note_elements_read(value);
    handle = add_array(transfer(value, backend));
  });
}

tn_status tn_array_describe(tn_array array, tn_array_info* info) {
  return guard(__func__, [&] { describe(*arrays().get(array), array, pointee(info, "info")); });
}

tn_status tn_array_format(tn_array array, char* text, int64_t capacity, int64_t* length) {
  return guard(__func__, [&] {
    give_text(format(arrays().get(array)->snapshot(false)), text, capacity, length);
  });
}

tn_status tn_array_share(tn_array array, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    handle = arrays().add(arrays().get(array));
  });
}

tn_status tn_array_free(tn_array array) {
  return guard(__func__, [&] { arrays().remove(array); });
}

tn_status tn_array_free_many(const tn_array* handles, int64_t count) {
  return guard(__func__, [&] {
    std::exception_ptr first_failure;
    for (const tn_array handle : list(handles, count, "arrays")) {
      try {
        if (handle != 0) arrays().remove(handle);
      } catch (const Error&) {
        if (first_failure == nullptr) first_failure = std::current_exception();
      }
    }
    if (first_failure != nullptr) std::rethrow_exception(first_failure);
  });
}

tn_status tn_array_live_count(int64_t* count) {
  return guard(__func__, [&] { pointee(count, "count") = arrays().live(); });
}
