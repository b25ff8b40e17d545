#include "ops/table/invocation.h"

namespace tenon::test {

std::vector<Slot> array_slots(const Arguments& arguments) {
  std::vector<Slot> slots;
  for (size_t argument = 0; argument < arguments.items.size(); ++argument) {
    for (size_t item = 0; item < arguments.items[argument].tensors.size(); ++item) {
      slots.push_back({argument, item});
    }
  }
  return slots;
}

Invocation::Invocation(const Arguments& arguments, Layout layout, tn_device device, Random& random)
    : arguments_(arguments), device_(device), arrays_(arguments.items.size()) {
  for (const Slot slot : array_slots(arguments)) {
    arrays_[slot.argument].push_back(upload(tensor_at(arguments, slot), layout, device, random));
  }
}

Args Invocation::args() {
  Args args;
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const Argument& argument = arguments_.items[i];
    Handles handles;
    for (const Array& array : arrays_[i]) handles.push_back(array.handle());
    switch (argument.kind) {
      case TN_KIND_ARRAY:
        args.emplace_back(arrays_[i][0]);
        break;
      case TN_KIND_ARRAYS:
        args.emplace_back(handles);
        break;
      case TN_KIND_INTS:
        args.emplace_back(argument.integers);
        break;
      case TN_KIND_FLOATS:
        args.emplace_back(argument.reals);
        break;
      case TN_KIND_STRING:
        args.emplace_back(argument.text);
        break;
      case TN_KIND_FLOAT:
        args.emplace_back(argument.real);
        break;
      case TN_KIND_DEVICE:
        args.emplace_back(tn_arg_device(device_));
        break;
      case TN_KIND_GENERATOR: {
        const Generator& fresh = generators_.emplace_back(0);
        ok(tn_generator_set_state(fresh.handle(), argument.integers[0], argument.integers[1]));
        args.emplace_back(fresh);
        break;
      }
      default:
        args.emplace_back(tn_arg_of(argument.kind, 0, arguments_.integer(i)));
    }
  }
  return args;
}

}  // namespace tenon::test
