// The program ends with its command, so these leave their handles to the system.
#include "models.h"

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <map>
#include <set>
#include <span>

#include "check.h"
#include "device.h"
#include "npy.h"

namespace tenon::cli {
namespace {

constexpr int kWillNotRun = 1;

// The words of a command: a model's file, any further files, and options that each take a value.
class Words {
 public:
  Words(const std::vector<std::string>& words, std::initializer_list<std::string_view> known) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (!words[i].starts_with('-')) {
        files_.push_back(words[i]);
        continue;
      }
      const size_t equals = words[i].find('=');
      const std::string name = words[i].substr(0, equals);
      if (std::ranges::count(known, name) == 0) {
        throw std::invalid_argument("unknown option '" + name + "'");
      }
      std::string value;
      if (equals != std::string::npos) {
        value = words[i].substr(equals + 1);
      } else if (i + 1 < words.size() && !words[i + 1].starts_with("--")) {
        value = words[++i];
      }
      if (value.empty()) throw std::invalid_argument(name + " needs a value");
      options_[name].push_back(value);
    }
    if (files_.empty()) throw std::invalid_argument("the model's file is missing");
  }

  const std::string& model() const { return files_[0]; }
  std::span<const std::string> further_files() const { return std::span(files_).subspan(1); }

  std::vector<const char*> all(const std::string& option) const {
    std::vector<const char*> values;
    if (const auto found = options_.find(option); found != options_.end()) {
      for (const std::string& value : found->second) values.push_back(value.c_str());
    }
    return values;
  }

  // Null if it was not given.
  const char* last(const std::string& option) const {
    const std::vector<const char*> values = all(option);
    return values.empty() ? nullptr : values.back();
  }

 private:
  std::vector<std::string> files_;
  std::map<std::string, std::vector<std::string>> options_;
};

// A file's names and metadata must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return text;
}

std::string in_quotes(const std::string& name) { return printable("'" + name + "'"); }

std::string type_text(tn_dtype dtype, int32_t rank, const int64_t* shape) {
  std::string text = dtype == TN_NO_DTYPE ? "any dtype" : tn_dtype_name(dtype);
  if (rank < 0) return text + ", any shape";
  text += " (";
  for (int axis = 0; axis < rank; ++axis) {
    text += (axis > 0 ? ", " : "") + (shape[axis] < 0 ? "?" : std::to_string(shape[axis]));
  }
  return text + ")";
}

std::vector<tn_model_value> values_of(tn_model model, tn_model_list which) {
  tn_model_info info;
  check(tn_model_describe(model, &info));
  const int32_t counts[] = {info.n_inputs, info.n_outputs, info.n_parameters};
  std::vector<tn_model_value> values(counts[which]);
  for (int32_t index = 0; index < counts[which]; ++index) {
    check(tn_model_describe_value(model, which, index, &values[index]));
  }
  return values;
}

void print_values(std::ostream& out, const char* title, const std::vector<tn_model_value>& values) {
  size_t width = 0;
  for (const tn_model_value& value : values)
    width = std::max(width, std::string(value.name).size());
  out << title << ":\n";
  for (const tn_model_value& value : values) {
    out << "  " << std::left << std::setw(static_cast<int>(width + 2)) << printable(value.name)
        << type_text(value.dtype, value.rank, value.shape) << '\n';
  }
}

void print_parameters(std::ostream& out, const std::vector<tn_model_value>& parameters) {
  int64_t all = 0;
  int64_t trainable = 0;
  for (const tn_model_value& parameter : parameters) {
    int64_t count = 1;
    for (int axis = 0; axis < parameter.rank; ++axis) count *= parameter.shape[axis];
    all += count;
    if (parameter.role == TN_ROLE_WEIGHT) trainable += count;
  }
  out << "parameters: " << all << " in " << parameters.size()
      << (parameters.size() == 1 ? " array" : " arrays") << ", of which " << trainable
      << " can be trained\n";
}

std::filesystem::path path_of(const std::string& utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}

bool exists(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::exists(path_of(path), unknown);
}

// An array for each input. A lone array takes the first place that is left, and a file of several
// gives them by name.
class Inputs {
 public:
  Inputs(tn_model model, std::span<const std::string> words)
      : values_(values_of(model, TN_MODEL_INPUTS)), arrays_(values_.size()) {
    std::vector<tn_array> unnamed;
    for (const std::string& word : words) read(word, unnamed);
    for (const tn_array array : unnamed) {
      const auto place = std::ranges::find(arrays_, tn_array{0});
      if (place == arrays_.end()) refuse("there are too many inputs");
      *place = array;
    }
    for (size_t i = 0; i < arrays_.size(); ++i) {
      if (arrays_[i] == 0) refuse("the input " + in_quotes(values_[i].name) + " is missing");
    }
  }

  const std::vector<tn_array>& arrays() const { return arrays_; }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    std::string names;
    for (const tn_model_value& value : values_) {
      names += (names.empty() ? "" : ", ") + in_quotes(value.name);
    }
    throw std::invalid_argument(fault + "; the model takes " + (names.empty() ? "none" : names));
  }

  bool has_input(std::string_view name) const {
    return std::ranges::count(values_, name, &tn_model_value::name) > 0;
  }

  void give(const std::string& name, tn_array array) {
    const auto value = std::ranges::find(values_, name, &tn_model_value::name);
    if (value == values_.end()) refuse("there is no input called " + in_quotes(name));
    tn_array& place = arrays_[value - values_.begin()];
    if (place != 0) refuse("the input " + in_quotes(name) + " is given twice");
    place = array;
  }

  void read(const std::string& word, std::vector<tn_array>& unnamed) {
    // A file's own name may hold an equals sign.
    const size_t equals = word.find('=');
    const bool is_named = equals != std::string::npos && !exists(word) &&
                          (has_input(word.substr(0, equals)) || exists(word.substr(equals + 1)));
    const std::string path = is_named ? word.substr(equals + 1) : word;
    tn_weights file = 0;
    tn_weights_info info;
    check(tn_weights_open(path.c_str(), &file));
    check(tn_weights_describe(file, &info));
    if (is_named && info.n_arrays != 1) refuse(path + " must hold one array to be given a name");
    for (int32_t index = 0; index < info.n_arrays; ++index) {
      tn_weights_entry entry;
      tn_array array = 0;
      check(tn_weights_describe_entry(file, index, &entry));
      check(tn_weights_load(file, entry.name, TN_CPU, &array));
      const bool has_no_name =
          std::string_view(entry.name).starts_with("arr_") || info.n_arrays == 1;
      if (is_named) {
        give(word.substr(0, equals), array);
      } else if (has_no_name && !has_input(entry.name)) {
        unnamed.push_back(array);
      } else {
        give(entry.name, array);
      }
    }
  }

  std::vector<tn_model_value> values_;
  std::vector<tn_array> arrays_;
};

// A value's name may be a path, as "/encoder/Add_output_0" is, and some systems ignore case.
std::string file_name_for(std::string name, std::set<std::string>& taken) {
  constexpr size_t kLongest = 200;
  name.resize(std::min(name.size(), kLongest));
  std::ranges::replace_if(
      name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-'; }, '_');
  for (int copy = 1;; ++copy) {
    std::string file = name + (copy > 1 ? '_' + std::to_string(copy) : "") + ".npy";
    std::string folded = file;
    for (char& letter : folded) letter = static_cast<char>(std::tolower(letter));
    if (taken.insert(folded).second) return file;
  }
}

std::string elements_text(tn_array array) {
  int64_t length = 0;
  check(tn_array_format(array, nullptr, 0, &length));
  std::string text(length, 0);
  check(tn_array_format(array, text.data(), length + 1, nullptr));
  return text;
}

}  // namespace

int describe_model(std::ostream& out, const std::vector<std::string>& given) {
  const Words words(given, {"--weights"});
  if (!words.further_files().empty()) {
    throw std::invalid_argument("unexpected argument '" + words.further_files()[0] + "'");
  }
  tn_model model = 0;
  const tn_status status =
      tn_model_load(words.model().c_str(), words.last("--weights"), TN_CPU, &model);
  if (status == TN_ERROR_UNSUPPORTED) {
    out << tn_last_error() << "\nThis model will not run.\n";
    return kWillNotRun;
  }
  check(status);

  tn_model_info info;
  check(tn_model_describe(model, &info));
  out << "format: " << info.format << "\nnodes: " << info.n_nodes << '\n';
  print_parameters(out, values_of(model, TN_MODEL_PARAMETERS));
  print_values(out, "inputs", values_of(model, TN_MODEL_INPUTS));
  print_values(out, "outputs", values_of(model, TN_MODEL_OUTPUTS));
  if (info.n_metadata > 0) out << "metadata:\n";
  for (int32_t index = 0; index < info.n_metadata; ++index) {
    // Some models keep a whole vocabulary here.
    constexpr size_t kLongest = 100;
    const char* key = nullptr;
    const char* value = nullptr;
    check(tn_model_metadata(model, index, &key, &value));
    const std::string text = printable(value);
    size_t end = std::min(text.size(), kLongest);
    while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
    out << "  " << printable(key) << ": " << text.substr(0, end)
        << (end < text.size() ? "...\n" : "\n");
  }
  out << "This model will run: Tenon has all of its operators.\n";
  return 0;
}

void run_model(std::ostream& out, const std::vector<std::string>& given) {
  const Words words(given, {"--weights", "--device", "--output", "--select"});
  const std::string device_name =
      words.last("--device") != nullptr ? words.last("--device") : "cpu";
  const std::optional<tn_device> device = parse_device(device_name);
  if (!device) {
    throw std::invalid_argument("--device must be cpu, gpu or gpu:INDEX, not '" + device_name +
                                "'");
  }
  tn_model model = 0;
  check(tn_model_load(words.model().c_str(), words.last("--weights"), *device, &model));
  if (const std::vector<const char*> names = words.all("--select"); !names.empty()) {
    check(tn_model_select(model, names.data(), static_cast<int32_t>(names.size()), &model));
  }

  const Inputs inputs(model, words.further_files());
  const std::vector<tn_model_value> values = values_of(model, TN_MODEL_OUTPUTS);
  std::vector<tn_array> outputs(values.size());
  check(tn_model_run(model, 0, inputs.arrays().data(), static_cast<int32_t>(inputs.arrays().size()),
                     nullptr, 0, outputs.data(), static_cast<int32_t>(outputs.size())));

  const std::string folder_name = words.last("--output") != nullptr ? words.last("--output") : "";
  const std::filesystem::path folder = path_of(folder_name);
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) throw std::runtime_error("cannot make " + folder_name + ": " + error.message());
  std::set<std::string> taken;
  for (size_t i = 0; i < outputs.size(); ++i) {
    tn_array_info info;
    check(tn_array_describe(outputs[i], &info));
    const std::string title =
        printable(values[i].name) + ": " + type_text(info.dtype, info.rank, info.shape);
    if (folder.empty()) {
      out << title << '\n' << elements_text(outputs[i]) << '\n';
    } else {
      const std::string file = file_name_for(values[i].name, taken);
      write_npy(folder / file, outputs[i]);
      out << title << " in " << file << '\n';
    }
  }
}

}  // namespace tenon::cli
