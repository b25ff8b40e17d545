// Scopes, which own the results of their calls and keep the first failure.
#include <mutex>

#include "capi/guard.h"
#include "capi/handles.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

// Safe to use from any thread. It is not locked while an op runs.
class Scope {
 public:
  explicit Scope(uint32_t call_flags) : call_flags_(call_flags) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    for (const tn_array handle : owned_) arrays().remove_if_live(handle);
  }

  // What it adds to the flags of each call.
  uint32_t call_flags() const { return call_flags_; }

  // Frees the arrays if it cannot take them.
  void adopt(std::span<const tn_array> handles) {
    try {
      const std::lock_guard lock(mutex_);
      owned_.insert(owned_.end(), handles.begin(), handles.end());
    } catch (...) {
      for (const tn_array handle : handles) arrays().remove_if_live(handle);
      throw;
    }
  }

  // `status` must be what this thread's last error is about.
  void note(tn_status status) noexcept {
    if (status == TN_OK) return;
    const std::lock_guard lock(mutex_);
    if (status_ != TN_OK) return;
    const bool is_known = status >= TN_ERROR_ARGUMENT && status <= TN_ERROR_STATE;
    status_ = is_known ? status : TN_ERROR_STATE;
    try {
      message_ = is_known ? tn_last_error() : text("tn_scope_check was given the status ", status);
    } catch (const std::bad_alloc&) {
      status_ = TN_ERROR_OUT_OF_MEMORY;
    }
  }

  void throw_first_failure() {
    const std::lock_guard lock(mutex_);
    if (status_ != TN_OK) fail(static_cast<ErrorKind>(status_), message_);
  }

 private:
  const uint32_t call_flags_;
  std::mutex mutex_;
  std::vector<tn_array> owned_;
  tn_status status_ = TN_OK;
  std::string message_;
};

HandleTable<Scope>& scopes() {
  static auto& table = *new HandleTable<Scope>("scope", 0x73);
  return table;
}

// Runs `body` unless the scope has failed already, and makes a failure of it the scope's.
template <class Body>
tn_status in_scope(tn_scope handle, Body&& body) noexcept {
  std::shared_ptr<Scope> scope;
  const tn_status status = guard(nullptr, [&] {
    scope = scopes().get(handle);
    scope->throw_first_failure();
    body(*scope);
  });
  if (scope != nullptr) scope->note(status);
  return status;
}

// `call(flags)` is a function of tenon.h that fills `outs`.
template <class Call>
tn_status call_in_scope(tn_scope handle, uint32_t flags, uint32_t known_flags, tn_array* outs,
                        int32_t n_outs, Call&& call) noexcept {
  const tn_status status = in_scope(handle, [&](Scope& scope) {
    require((flags & TN_RECORD) == 0, "a call in a scope takes no TN_RECORD: the scope records ",
            "every call, unless it was opened with TN_NO_GRAD");
    check_flags(flags, known_flags);
    const tn_status outcome = call(flags | scope.call_flags());
    if (outcome != TN_OK) fail(static_cast<ErrorKind>(outcome), tn_last_error());
    scope.adopt(list(outs, n_outs, "outs"));
  });
  if (status != TN_OK && outs != nullptr) std::fill_n(outs, n_outs, 0);
  return status;
}

}  // namespace

tn_scope tn_scope_open(uint32_t flags) {
  tn_scope handle = 0;
  guard(__func__, [&] {
    check_flags(flags, TN_NO_GRAD | TN_MIXED);
    const uint32_t recording = (flags & TN_NO_GRAD) == 0 ? TN_RECORD : 0;
    handle = scopes().add(std::make_shared<Scope>(recording | (flags & TN_MIXED)));
  });
  return handle;
}

tn_status tn_scope_call(tn_scope scope, const char* name, uint32_t flags, const tn_arg* args,
                        int32_t n_args, tn_array* outs, int32_t n_outs) {
  return call_in_scope(scope, flags, TN_IN_PLACE, outs, n_outs, [&](uint32_t all_flags) {
    return tn_call(name, all_flags, args, n_args, outs, n_outs);
  });
}

tn_status tn_scope_run_model(tn_scope scope, tn_model model, uint32_t flags, const tn_array* inputs,
                             int32_t n_inputs, tn_array* outs, int32_t n_outs) {
  return call_in_scope(scope, flags, TN_TRAINING, outs, n_outs, [&](uint32_t all_flags) {
    return tn_model_run(model, all_flags, inputs, n_inputs, nullptr, 0, outs, n_outs);
  });
}

tn_array tn_scope_adopt(tn_scope scope, tn_array array) {
  const tn_status status = in_scope(scope, [&](Scope& owner) {
    arrays().get(array);
    owner.adopt({&array, 1});
  });
  if (status == TN_OK) return array;
  arrays().remove_if_live(array);
  return 0;
}

tn_status tn_scope_check(tn_scope scope, tn_status status) {
  return in_scope(scope, [&](Scope& owner) {
    owner.note(status);
    owner.throw_first_failure();
  });
}

tn_status tn_scope_close(tn_scope scope) {
  return guard(nullptr, [&] { scopes().remove(scope)->throw_first_failure(); });
}
