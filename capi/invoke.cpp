// Calling ops: decodes the arguments, and hands out the results. Every message starts with the
// op's name rather than the C function's.
#include "capi/guard.h"
#include "capi/handles.h"
#include "capi/op_numbers.h"
#include "dispatch/dispatch.h"
#include "dispatch/precision.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

static_assert(sizeof(tn_arg) == 16);
static_assert(static_cast<int>(Kind::kOperand) == TN_KIND_OPERAND);

namespace {

void decode(const tn_arg& arg, Argument& argument) {
  argument.kind = static_cast<Kind>(arg.kind);
  switch (arg.kind) {
    case TN_KIND_NONE:
      break;
    case TN_KIND_ARRAY:
      argument.array = arrays().get(arg.value.handle);
      break;
    case TN_KIND_INT:
    case TN_KIND_BOOL:
    case TN_KIND_DTYPE:
    case TN_KIND_DEVICE:
      argument.integer = arg.value.integer;
      break;
    case TN_KIND_FLOAT:
      argument.real = arg.value.real;
      break;
    case TN_KIND_INTS:
      argument.integers = list(arg.value.integers, arg.count, "the list");
      break;
    case TN_KIND_FLOATS:
      argument.reals = list(arg.value.reals, arg.count, "the list");
      break;
    case TN_KIND_ARRAYS:
      for (const tn_array handle : list(arg.value.handles, arg.count, "the list")) {
        argument.arrays.push_back(arrays().get(handle));
      }
      break;
    case TN_KIND_STRING:
      argument.text = &pointee(arg.value.text, "the text");
      break;
    case TN_KIND_GENERATOR:
      argument.generator = generator_for(arg.value.handle);
      break;
    default:
      fail(ErrorKind::kArgument, "unknown kind ", arg.kind);
  }
}

int place_of(const Op& op, const tn_arg& label) {
  const std::string_view name = &pointee(label.value.text, "an argument's name");
  const auto found = std::ranges::find(op.params, name, &Param::name);
  require(found != op.params.end(), "there is no parameter ", in_quotes(name), ": ", op.schema);
  return static_cast<int>(found - op.params.begin());
}

// C gives its bools, dtypes and devices the type int, and a name leaves no doubt which is meant.
tn_arg as_kind_of(const Param& param, tn_arg arg) {
  const bool is_numbered =
      param.kind == Kind::kBool || param.kind == Kind::kDType || param.kind == Kind::kDevice;
  if (is_numbered && arg.kind == TN_KIND_INT) arg.kind = static_cast<tn_kind>(param.kind);
  return arg;
}

// Moves named arguments to their parameters' places, and fills the gaps with TN_KIND_NONE.
std::span<const tn_arg> by_position(const Op& op, std::span<const tn_arg> args,
                                    std::array<tn_arg, kMaxParams>& room) {
  const auto positional =
      std::ranges::find(args, tn_kind{TN_KIND_NAME}, &tn_arg::kind) - args.begin();
  require(positional <= std::ssize(op.params), "got ", positional,
          " arguments, but it takes at most ", op.params.size(), ": ", op.schema);
  if (positional == std::ssize(args)) return args;

  room.fill(tn_arg_none());
  std::copy_n(args.begin(), positional, room.begin());
  uint32_t named = 0;
  for (size_t i = positional; i < args.size(); i += 2) {
    require(args[i].kind == TN_KIND_NAME, "a positional argument follows a named one: ", op.schema);
    const int place = place_of(op, args[i]);
    const Param& param = op.params[place];
    require(i + 1 < args.size() && args[i + 1].kind != TN_KIND_NAME, "the name ", param.name,
            " has no argument after it");
    require(place >= positional && (named >> place & 1) == 0, "argument ", param.name,
            " is given twice: ", op.schema);
    named |= 1U << place;
    room[place] = as_kind_of(param, args[i + 1]);
  }
  return {room.data(), op.params.size()};
}

// `check_count` vets the number of results: before the op runs if the schema fixes it, and
// otherwise after, which is safe as such ops write nothing.
template <class CheckCount>
Results run(const Op& op, uint32_t flags, const tn_arg* args, int32_t n_args,
            CheckCount&& check_count) {
  const CallOptions options{(flags & TN_RECORD) != 0, (flags & TN_IN_PLACE) != 0};
  InlineVector<Argument, kMaxParams> arguments;
  const Param* decoding = nullptr;
  try {
    check_flags(flags, TN_RECORD | TN_IN_PLACE | TN_MIXED);
    // Bounds how far the list is read, so that a wild count is refused before it is followed.
    require(n_args <= 2 * std::ssize(op.params), "got ", n_args,
            " arguments, but it takes at most ", op.params.size(), ": ", op.schema);
    std::array<tn_arg, kMaxParams> room;
    for (const tn_arg& arg : by_position(op, list(args, n_args, "args"), room)) {
      decoding = &op.params[arguments.size()];
      decode(arg, arguments.emplace_back());
    }
  } catch (const Error& error) {
    fail(error.kind(), op.name, ": ",
         decoding != nullptr ? text("argument ", decoding->name, ": ") : "", error.what());
  }
  const int count = options.in_place ? 0 : op.result_count;
  if (count != kVariadic) check_count(count);
  const MixedPrecisionScope precision((flags & TN_MIXED) != 0);
  Results results = dispatch(op, arguments, options);
  if (count == kVariadic) check_count(static_cast<int64_t>(results.size()));
  return results;
}

template <class Slot>
void hand_out_results(Results& results, Slot&& slot) {
  hand_out(
      results.size(), [&](size_t i) { return std::move(results[i]); }, slot);
}

template <class FindOp>
tn_status invoke(FindOp&& find_op, uint32_t flags, const tn_arg* args, int32_t n_args,
                 tn_array* outs, int32_t n_outs) {
  const tn_status status = guard(nullptr, [&] {
    const Op& op = find_op();
    require(outs != nullptr || n_outs == 0, op.name, ": outs is NULL, but n_outs is ", n_outs);
    const auto check_count = [&](int64_t count) {
      require(count == n_outs, op.name, ": n_outs is ", n_outs, ", but the number of results is ",
              count, (flags & TN_IN_PLACE) != 0 ? " in place" : "");
    };
    Results results = run(op, flags, args, n_args, check_count);
    hand_out_results(results, [&](size_t i) -> tn_array& { return outs[i]; });
  });
  // Cleared last, since `outs` may also be a list that an argument points at.
  if (status != TN_OK && outs != nullptr) std::fill_n(outs, n_outs, 0);
  return status;
}

}  // namespace

tn_status tn_invoke(tn_op op, uint32_t flags, const tn_arg* args, int32_t n_args, tn_array* outs,
                    int32_t n_outs) {
  return invoke([&]() -> const Op& { return op_for(op); }, flags, args, n_args, outs, n_outs);
}

tn_status tn_call(const char* name, uint32_t flags, const tn_arg* args, int32_t n_args,
                  tn_array* outs, int32_t n_outs) {
  const auto find_op = [&]() -> const Op& {
    return Registry::get().find(&pointee(name, "tn_call: name"));
  };
  return invoke(find_op, flags, args, n_args, outs, n_outs);
}

tn_status tn_invoke_described(tn_invocation* invocation) {
  return guard(nullptr, [&] {
    tn_invocation& call = pointee(invocation, "tn_invoke_described: invocation");
    call.n_results = 0;
    require(call.reserved == 0, "tn_invoke_described: reserved is ", call.reserved, ", not 0");
    const Op& op = op_for(call.op);
    const std::span<tn_array_info> room =
        list(call.results, call.capacity, "tn_invoke_described: results");
    Results made = run(op, call.flags, call.args, call.n_args, [&](int64_t count) {
      if (count > call.capacity) call.n_results = static_cast<int32_t>(count);
      require(count <= call.capacity, op.name, ": capacity is ", call.capacity,
              ", but the number of results is ", count);
    });
    const size_t count = made.size();
    for (size_t i = 0; i < count; ++i) describe(*made[i], 0, room[i]);
    hand_out_results(made, [&](size_t i) -> tn_array& { return room[i].array; });
    call.n_results = static_cast<int32_t>(count);
  });
}
