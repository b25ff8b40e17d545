#include "graph/array.h"

#include "array/compute.h"
#include "array/device_table.h"
#include "dispatch/dispatch.h"
#include "dispatch/registry.h"
#include "graph/export/tracer.h"

namespace tn::graph {

struct Array::Cell {
  VariablePtr variable;  // null for a sequence
  Variable::Description description;
  Arrays items;
};

namespace {

Backend& host() { return backend_for(Device::cpu()); }

template <class T>
std::vector<T> elements_of(const Array& array, DType dtype) {
  const Tensor tensor = array.variable()->snapshot(false);
  exporting::note_elements_read(tensor);
  const Tensor converted = cast(transfer(tensor, host()), dtype);
  const Tensor dense = row_major(converted);
  return {dense.data<T>(), dense.data<T>() + dense.size()};
}

template <class T>
Array host_vector(std::span<const T> values, DType given, DType wanted) {
  return Array(Value(cast(from_host(values.data(), {std::ssize(values)}, given, host()), wanted)));
}

}  // namespace

Array::Array() noexcept = default;
Array::Array(const Array& other) noexcept = default;
Array::Array(Array&& other) noexcept = default;
Array::~Array() = default;

Array& Array::operator=(Array other) noexcept {
  cell_.swap(other.cell_);
  return *this;
}

Array::Array(Value value) : Array(std::make_shared<Variable>(std::move(value))) {}

Array::Array(VariablePtr variable) {
  const Variable::Description description = variable->describe();
  cell_ = std::make_shared<const Cell>(Cell{std::move(variable), description, {}});
}

Array Array::sequence(Arrays items) {
  for (const Array& item : items) item.array_cell();
  const Variable::Description none{DType::kFloat32, Device::cpu(), {}, false, false};
  Array made;
  made.cell_ = std::make_shared<const Cell>(Cell{nullptr, none, std::move(items)});
  return made;
}

bool Array::is_sequence() const { return defined() && cell_->variable == nullptr; }

const Arrays& Array::items() const {
  require(is_sequence(), "a sequence is needed, but ", defined() ? "an array" : "nothing",
          " was given");
  return cell_->items;
}

const Array::Cell& Array::array_cell() const {
  require(defined() && !is_sequence(), "an array is needed, but ",
          defined() ? "a sequence" : "nothing", " was given");
  return *cell_;
}

const VariablePtr& Array::variable() const { return array_cell().variable; }
const Dims& Array::shape() const { return array_cell().description.shape; }
DType Array::dtype() const { return array_cell().description.dtype; }
Device Array::device() const { return array_cell().description.device; }
bool Array::tracked() const { return array_cell().description.recorded; }

IntList Array::integers() const { return elements_of<int64_t>(*this, DType::kInt64); }
RealList Array::reals() const { return elements_of<double>(*this, DType::kFloat64); }

int64_t Array::integer() const {
  require(size() == 1, "one number is needed, but an array of shape ", shape(), " was given");
  return integers()[0];
}

double Array::real() const {
  require(size() == 1, "one number is needed, but an array of shape ", shape(), " was given");
  return reals()[0];
}

Scalar Array::scalar() const {
  if (is_inexact(dtype())) return real();
  return dtype() == DType::kBool ? Scalar(integer() != 0) : Scalar(integer());
}

Array vector_of(Ints values, DType dtype) { return host_vector(values, DType::kInt64, dtype); }

Array vector_of(std::span<const double> values, DType dtype) {
  return host_vector(values, DType::kFloat64, dtype);
}

Array scalar_of(Scalar value, DType dtype) { return Array(Value(full({}, value, dtype, host()))); }

// Turns a lowering's arguments into the dispatcher's.
class OpCall {
 public:
  OpCall(const Op& op, std::initializer_list<OpArgument> given) : op_(op) {
    if (given.size() > op.params.size()) {
      fail(ErrorKind::kInternal, "a lowering gave too many arguments to ", op.schema);
    }
    if ((op.flags & kCrossesDevices) == 0) find_device(given);
    for (const OpArgument& argument : given) convert(argument, arguments_.emplace_back());
  }

  // A run that is not recorded has no tracked values, so asking to record costs it nothing.
  Results run() const { return dispatch(op_, arguments_, {.record = true}); }

 private:
  void find_device(std::initializer_list<OpArgument> given) {
    for (const OpArgument& argument : given) {
      for (const Array& array : argument.arrays_) {
        if (array.defined() && !array.device().is_cpu()) device_ = array.device();
      }
    }
  }

  VariablePtr placed(const Array& array) const {
    if (device_.is_cpu() || !array.device().is_cpu()) return array.variable();
    return op<"to_device">(array, device_).variable();
  }

  void convert(const OpArgument& from, Argument& to) const {
    to.kind = from.kind_;
    switch (from.kind_) {
      case Kind::kArray:
        if (from.arrays_[0].defined()) {
          to.array = placed(from.arrays_[0]);
        } else {
          to.kind = Kind::kNone;
        }
        break;
      case Kind::kArrays:
        for (const Array& array : from.arrays_) to.arrays.push_back(placed(array));
        break;
      case Kind::kScalar:
        if (from.number_.is_floating()) {
          to.kind = Kind::kFloat;
          to.real = from.number_.real();
        } else {
          to.kind = from.number_.kind() == NumberKind::kBool ? Kind::kBool : Kind::kInt;
          to.integer = from.number_.integer();
        }
        break;
      case Kind::kGenerator:
        to.generator = *from.generator_;
        if (to.generator == nullptr) to.kind = Kind::kNone;
        break;
      default:
        to.integer = from.number_.integer();
        to.integers = from.integers_;
        to.reals = from.reals_;
        to.text = from.text_;
    }
  }

  const Op& op_;
  Device device_ = Device::cpu();
  InlineVector<Argument, kMaxParams> arguments_;
};

Array run_op(const Op& op, std::initializer_list<OpArgument> arguments) {
  Results results = OpCall(op, arguments).run();
  return results.size() == 0 ? Array() : Array(std::move(results[0]));
}

Arrays run_op_for_all(const Op& op, std::initializer_list<OpArgument> arguments) {
  Results results = OpCall(op, arguments).run();
  Arrays all(results.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = Array(std::move(results[i]));
  return all;
}

const Op& find_op(std::string_view name) { return Registry::get().find(name); }

}  // namespace tn::graph
