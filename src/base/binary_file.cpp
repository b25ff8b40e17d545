#include "base/binary_file.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"

namespace tn {
namespace {

constexpr uint64_t kMostEntries = 4096;
constexpr uint64_t kLongestName = 4096;

// A little-endian number within a record.
struct Field {
  uint64_t offset;
  int bytes;
};

// The 64-bit ELF format. Each comment gives the field's name in the specification.
namespace elf {

constexpr Field kClass{4, 1};              // EI_CLASS
constexpr Field kByteOrder{5, 1};          // EI_DATA
constexpr Field kMachine{18, 2};           // e_machine
constexpr Field kSegmentTable{32, 8};      // e_phoff
constexpr Field kSegmentEntrySize{54, 2};  // e_phentsize
constexpr Field kSegmentCount{56, 2};      // e_phnum

constexpr uint64_t kClassOf64Bits = 2;
constexpr uint64_t kLittleEndian = 1;
enum Machine : uint64_t { kX86 = 3, kPower64 = 21, kAmd64 = 62, kArm64 = 183 };

// An entry of the table of segments.
constexpr Field kSegmentKind{0, 4};      // p_type
constexpr Field kSegmentOffset{8, 8};    // p_offset
constexpr Field kSegmentAddress{16, 8};  // p_vaddr
constexpr Field kSegmentSize{32, 8};     // p_filesz

// An entry of the dynamic segment.
constexpr uint64_t kDynamicEntrySize = 16;
constexpr Field kDynamicTag{0, 8};    // d_tag
constexpr Field kDynamicValue{8, 8};  // d_un

}  // namespace elf

// The PE format of Windows, likewise.
namespace pe {

constexpr Field kHeaderOffset{0x3C, 4};  // e_lfanew

// From the signature, which is followed by the file header and then by the optional header.
constexpr std::string_view kSignature("PE\0\0", 4);
constexpr Field kMachine{4, 2};              // Machine
constexpr Field kSectionCount{6, 2};         // NumberOfSections
constexpr Field kOptionalHeaderSize{20, 2};  // SizeOfOptionalHeader
constexpr uint64_t kOptionalHeaderOffset = 24;

enum Machine : uint64_t { kX86 = 0x14C, kAmd64 = 0x8664, kArm64 = 0xAA64 };

// The optional header of a 64-bit file.
constexpr Field kMagic{0, 2};             // Magic
constexpr Field kDirectoryCount{108, 4};  // NumberOfRvaAndSizes
constexpr Field kImportsAddress{120, 4};  // VirtualAddress of the import directory
constexpr uint64_t kMagicOf64Bits = 0x20B;
constexpr uint64_t kImportDirectory = 1;

// An entry of the table of sections.
constexpr uint64_t kSectionEntrySize = 40;
constexpr Field kSectionAddress{12, 4};  // VirtualAddress
constexpr Field kSectionSize{16, 4};     // SizeOfRawData
constexpr Field kSectionOffset{20, 4};   // PointerToRawData

// An entry of the import directory.
constexpr uint64_t kImportEntrySize = 20;
constexpr Field kImportName{12, 4};  // Name

}  // namespace pe

class Reader {
 public:
  explicit Reader(std::istream& file) : file_(file) {
    size_ =
        static_cast<uint64_t>(std::max<std::streamoff>(file.seekg(0, std::ios::end).tellg(), 0));
  }

  uint64_t size() const { return size_; }

  void expect(uint64_t offset, uint64_t count) const {
    if (offset <= size_ && count <= size_ - offset) return;
    fail(ErrorKind::kIo, "it is truncated or damaged: it points past its end, at ", size_,
         " bytes");
  }

  std::string bytes(uint64_t offset, uint64_t count) {
    expect(offset, count);
    std::string out(count, '\0');
    file_.seekg(static_cast<std::streamoff>(offset));
    if (!file_.read(out.data(), static_cast<std::streamsize>(count))) {
      fail(ErrorKind::kIo, "it cannot be read");
    }
    return out;
  }

  uint64_t number(Field field, uint64_t record = 0) {
    const std::string digits = bytes(record + field.offset, field.bytes);
    uint64_t value = 0;
    for (int i = field.bytes - 1; i >= 0; --i)
      value = value << 8 | static_cast<unsigned char>(digits[i]);
    return value;
  }

  std::string name(uint64_t offset) {
    expect(offset, 1);
    std::string letters = bytes(offset, std::min(kLongestName, size_ - offset));
    letters.resize(std::min(letters.find('\0'), letters.size()));
    return letters;
  }

  // Notes that `count` bytes at `offset` are loaded at `address`.
  void map(uint64_t address, uint64_t offset, uint64_t count) {
    if (count == 0) return;
    expect(offset, count);
    pieces_.push_back({address, offset, count});
  }

  uint64_t offset_of(uint64_t address) const {
    for (const auto& [start, offset, count] : pieces_) {
      if (address >= start && address - start < count) return offset + (address - start);
    }
    fail(ErrorKind::kIo, "it is damaged: its list of imports lies outside it");
  }

 private:
  std::istream& file_;
  uint64_t size_;
  std::vector<std::array<uint64_t, 3>> pieces_;
};

void read_elf_imports(Reader& reader, uint64_t table, uint64_t entries, BinaryFile& binary) {
  enum Tag : uint64_t {
    kEnd = 0,
    kNeeded = 1,
    kNames = 5,
    kSoname = 14,
    kRpath = 15,
    kRunPath = 29
  };
  std::vector<std::pair<uint64_t, uint64_t>> named;
  uint64_t names = 0;
  for (uint64_t i = 0; i < std::min(entries, kMostEntries); ++i) {
    const uint64_t tag = reader.number(elf::kDynamicTag, table + i * elf::kDynamicEntrySize);
    const uint64_t value = reader.number(elf::kDynamicValue, table + i * elf::kDynamicEntrySize);
    if (tag == kEnd) break;
    if (tag == kNames) names = value;
    if (tag == kNeeded || tag == kSoname || tag == kRpath || tag == kRunPath) {
      named.emplace_back(tag, value);
    }
  }
  for (const auto& [tag, place] : named) {
    std::string name = reader.name(reader.offset_of(names + place));
    if (tag == kSoname) {
      binary.soname = std::move(name);
    } else {
      (tag == kNeeded ? binary.imports : binary.run_paths).push_back(std::move(name));
    }
  }
}

BinaryFile read_elf(Reader& reader) {
  constexpr uint64_t kLoadSegment = 1;
  constexpr uint64_t kDynamicSegment = 2;
  if (reader.number(elf::kByteOrder) != elf::kLittleEndian)
    return {"Linux on a big-endian processor"};
  const bool is_wide = reader.number(elf::kClass) == elf::kClassOf64Bits;
  const uint64_t machine = reader.number(elf::kMachine);
  if (!is_wide)
    return {machine == elf::kX86 ? "Linux on 32-bit x86" : "Linux on a 32-bit processor"};
  BinaryFile binary{"Linux on " + (machine == elf::kAmd64     ? "x86-64"
                                   : machine == elf::kArm64   ? "64-bit Arm"
                                   : machine == elf::kPower64 ? "64-bit POWER"
                                                              : text("processor ", machine))};
  const uint64_t segments = reader.number(elf::kSegmentTable);
  const uint64_t entry_size = reader.number(elf::kSegmentEntrySize);
  const uint64_t count = std::min(reader.number(elf::kSegmentCount), kMostEntries);
  reader.expect(segments, count * entry_size);
  uint64_t table = 0;
  uint64_t table_size = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t at = segments + i * entry_size;
    const uint64_t kind = reader.number(elf::kSegmentKind, at);
    const uint64_t offset = reader.number(elf::kSegmentOffset, at);
    const uint64_t size = reader.number(elf::kSegmentSize, at);
    // The loader maps these unchecked, and a missing page then kills the process.
    if (kind == kLoadSegment) reader.map(reader.number(elf::kSegmentAddress, at), offset, size);
    if (kind == kDynamicSegment) std::tie(table, table_size) = std::pair(offset, size);
  }
  reader.expect(table, table_size);
  read_elf_imports(reader, table, table_size / elf::kDynamicEntrySize, binary);
  return binary;
}

BinaryFile read_pe(Reader& reader) {
  const uint64_t header = reader.number(pe::kHeaderOffset);
  if (reader.bytes(header, pe::kSignature.size()) != pe::kSignature) {
    fail(ErrorKind::kIo, "it is not a library");
  }
  const uint64_t machine = reader.number(pe::kMachine, header);
  BinaryFile binary{"Windows on " + (machine == pe::kAmd64   ? "x86-64"
                                     : machine == pe::kX86   ? "32-bit x86"
                                     : machine == pe::kArm64 ? "64-bit Arm"
                                                             : text("processor ", machine))};
  const uint64_t optional = header + pe::kOptionalHeaderOffset;
  if (reader.number(pe::kMagic, optional) != pe::kMagicOf64Bits) return binary;
  const uint64_t sections = optional + reader.number(pe::kOptionalHeaderSize, header);
  const uint64_t count = std::min(reader.number(pe::kSectionCount, header), kMostEntries);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t at = sections + i * pe::kSectionEntrySize;
    reader.map(reader.number(pe::kSectionAddress, at), reader.number(pe::kSectionOffset, at),
               reader.number(pe::kSectionSize, at));
  }
  const uint64_t imports = reader.number(pe::kDirectoryCount, optional) > pe::kImportDirectory
                               ? reader.number(pe::kImportsAddress, optional)
                               : 0;
  for (uint64_t i = 0; imports != 0 && i < kMostEntries; ++i) {
    const uint64_t name =
        reader.number(pe::kImportName, reader.offset_of(imports) + i * pe::kImportEntrySize);
    if (name == 0) break;
    binary.imports.push_back(reader.name(reader.offset_of(name)));
  }
  return binary;
}

}  // namespace

std::string native_platform() {
#ifdef _WIN32
  const std::string system = "Windows on ";
#elif defined(__APPLE__)
  const std::string system = "macOS on ";
#else
  const std::string system = "Linux on ";
#endif
#if defined(__aarch64__) || defined(_M_ARM64)
  return system + "64-bit Arm";
#else
  return system + "x86-64";
#endif
}

BinaryFile read_binary(std::istream& file) {
  if (!file) fail(ErrorKind::kIo, "it cannot be read");
  Reader reader(file);
  if (reader.size() == 0) fail(ErrorKind::kIo, "it is empty");
  const std::string magic = reader.bytes(0, std::min<uint64_t>(reader.size(), 4));
  if (magic == "\177ELF") return read_elf(reader);
  if (magic.starts_with("MZ")) return read_pe(reader);
  fail(ErrorKind::kIo, "it is not a library");
}

}  // namespace tn
