#include "tools/workbench/io/npy.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/config/yaml.hpp"
#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/parallel.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMostHeaderBytes = 1 << 16, kMostDimensions = 32;
constexpr uint64_t kMostPipedBytes = uint64_t{1} << 32;

// Returns the element type. The header is a Python dictionary, which with square brackets is YAML:
// {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
std::string read_dictionary(std::string text, const std::string& origin, NpyHeader& header) try {
  text.resize(text.rfind('}') + 1);
  std::ranges::replace(text, '(', '[');
  std::ranges::replace(text, ')', ']');
  const core::yaml::Node root = core::yaml::parse(text, "line");
  root.allow_keys({"descr", "fortran_order", "shape"});
  header.fortran_order = root.require("fortran_order").as_bool();
  const core::yaml::Node shape = root.require("shape");
  if (!shape.is_sequence() || shape.items().size() > kMostDimensions)
    shape.fail(fmt::format("shape must be a tuple of at most {} sizes", kMostDimensions));
  for (const core::yaml::Node& item : shape.items()) {
    const std::string& digits = item.as_text();
    const auto size =
        core::parse_integer(digits.substr(0, digits.size() - (digits.ends_with('L') ? 1 : 0)));  // Python 2.
    if (!size || *size < 0) item.fail(core::quote(digits) + " is not a size");
    header.shape.push_back(*size);
  }
  return root.require("descr").is_sequence() ? "a record" : root.require("descr").as_text();
} catch (const core::Error& error) {
  core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the .npy header is damaged: {}", origin, error.what());
}

void read_header(std::string_view text, const std::string& origin, NpyHeader& header) {
  const std::string type = read_dictionary(std::string(text), origin, header);
  const std::string plain = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  if (std::ranges::count(core::split("f2 f4 f8 c8 c16 i1 i2 i4 i8 u1 u2 u4 u8 b1", ' '), plain) == 0) {
    core::fail(GEMMDOCK_INVALID_CONFIG,
               "{}: the element type is {}, which is no real number of up to 64 bits, nor a pair of them", origin,
               core::quote(type));
  }
  header.big_endian = type.starts_with('>');
  header.kind = plain[0];
  header.element_bytes = std::stoul(plain.substr(1));
  double bytes = 1.0 * sizeof(float) * header.parts();
  for (const int64_t size : header.shape) {
    if ((bytes *= std::max<double>(size, 1)) > verify::kMostMatrixBytes) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the array passes the limit of {}", origin,
                 core::format_bytes(verify::kMostMatrixBytes));
    }
    header.elements *= size;
  }
}

uint64_t read_word(const char* bytes, size_t count, bool big_endian) {
  uint64_t word = 0;
  for (size_t i = 0; i < count; ++i)
    word = word << 8 | static_cast<unsigned char>(bytes[big_endian ? i : count - 1 - i]);
  return word;
}

double from_half(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = std::ldexp(exponent == 0 ? fraction : 1024 + fraction, std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

float to_float(uint64_t word, const NpyHeader& header, const std::string& origin) {
  const int spare_bits = 64 - 8 * static_cast<int>(header.part_bytes());
  if (header.kind == 'i') return static_cast<float>(static_cast<int64_t>(word << spare_bits) >> spare_bits);
  if (header.kind == 'u' || header.kind == 'b') return static_cast<float>(word);
  if (header.is_single_precision()) return std::bit_cast<float>(static_cast<uint32_t>(word));
  const double value = header.element_bytes == 2 ? from_half(word) : std::bit_cast<double>(word);
  if (std::isfinite(value) && std::fabs(value) > std::numeric_limits<float>::max()) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the value {} is too large for float32", origin, value);
  }
  return static_cast<float>(value);
}

// Where the element with this index in C order lies in a file in Fortran order.
int64_t fortran_place(int64_t index, const std::vector<int64_t>& shape) {
  int64_t place = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); index /= *size++) place = place * *size + index % *size;
  return place;
}

}  // namespace

std::string NpyHeader::type_name() const {
  if (kind == 'b') return "bool";
  if (kind == 'c') return fmt::format("complex{}", 8 * element_bytes);
  return fmt::format("{}{}", kind == 'f' ? "float" : (kind == 'i' ? "int" : "uint"), 8 * element_bytes);
}

NpyHeader parse_npy_header(std::string_view bytes, const std::string& origin) {
  const auto require = [&](uint64_t size) {
    if (bytes.size() >= size) return;
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the file is cut short: it has {} bytes of {}", origin, bytes.size(), size);
  };
  if (!bytes.starts_with(kMagic)) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: {}; save one array with numpy.save", origin,
               bytes.starts_with("PK") ? "this is a .npz archive" : "not a .npy file");
  }
  constexpr size_t kLengthAt = kMagic.size() + 2;
  require(kLengthAt);
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: .npy version {} is unknown; versions 1 to 3 can be read", origin, version);
  }
  const size_t text_at = kLengthAt + (version == 1 ? 2 : 4);
  require(text_at);
  const size_t length = read_word(&bytes[kLengthAt], text_at - kLengthAt, false);
  if (length > kMostHeaderBytes) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the header passes the limit of {}", origin,
               core::format_bytes(kMostHeaderBytes));
  }
  NpyHeader header;
  header.data_offset = text_at + length;
  require(header.data_offset);
  read_header(bytes.substr(text_at, length), origin, header);
  const uint64_t size = header.data_offset + header.elements * header.element_bytes;
  require(size);
  if (bytes.size() > size) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: {} bytes follow the array; a file must hold one alone", origin,
               bytes.size() - size);
  }
  return header;
}

NpyArray decode_npy(std::string_view bytes, const std::shared_ptr<const void>& owner, const std::string& origin,
                    bool convert) {
  const NpyHeader header = parse_npy_header(bytes, origin);
  if (!header.is_single_precision() && !convert) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the elements are {}, not {}; add --convert to round them", origin,
               header.type_name(), header.parts() == 1 ? "float32" : "complex64");
  }
  const char* const source = bytes.data() + header.data_offset;
  const bool reorder = header.fortran_order && header.shape.size() > 2;
  NpyArray array{header.shape, header.fortran_order && header.shape.size() == 2, {}, header.parts()};
  if (header.is_single_precision() && !header.big_endian && !reorder &&
      reinterpret_cast<uintptr_t>(source) % header.element_bytes == 0) {
    array.data = {owner, reinterpret_cast<const float*>(source)};
    return array;
  }
  const std::shared_ptr<float[]> values = std::make_unique_for_overwrite<float[]>(header.elements * array.parts + 1);
  core::parallel_ranges(header.elements, 1 << 18, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      const char* element = source + (reorder ? fortran_place(i, header.shape) : i) * header.element_bytes;
      for (int64_t part = 0; part < array.parts; ++part, element += header.part_bytes())
        values[i * array.parts + part] =
            to_float(read_word(element, header.part_bytes(), header.big_endian), header, origin);
    }
  });
  array.data = {values, values.get()};
  return array;
}

NpyArray read_npy(const std::filesystem::path& file, bool convert) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    const auto content = std::make_shared<std::string>(core::read_file(file, kMostPipedBytes));
    return decode_npy(*content, content, file, convert);
  }
  const core::Descriptor descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const auto size = static_cast<size_t>(status.st_size);
  void* address = descriptor.is_open() ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.get(), 0) : MAP_FAILED;
  if (address == MAP_FAILED)
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: cannot read: {}", file.string(), core::errno_text());
  const std::shared_ptr<void> mapping(address, [size](void* start) { munmap(start, size); });
  return decode_npy({static_cast<const char*>(address), size}, mapping, file, convert);
}

NpyArray to_complex(const NpyArray& array, bool conjugate) {
  const int64_t elements = std::accumulate(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
  const std::shared_ptr<float[]> values = std::make_unique_for_overwrite<float[]>(2 * elements + 1);
  for (int64_t i = 0; i < elements; ++i) {
    const float* const element = array.data.get() + i * array.parts;
    const float imaginary = array.parts == 2 ? element[1] : 0;
    values[2 * i] = element[0];
    values[2 * i + 1] = conjugate ? -imaginary : imaginary;
  }
  return {array.shape, array.fortran_order, {values, values.get()}, 2};
}

std::string npy_preamble(const std::vector<int64_t>& shape, bool is_complex) {
  constexpr size_t kAlignment = 64, kBeforeText = kMagic.size() + 4;
  std::string text = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': {}, }}", is_complex ? "c8" : "f4",
                                 shape_text(shape));
  text.append(kAlignment - 1 - (kBeforeText + text.size()) % kAlignment, ' ').push_back('\n');
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const int64_t size : shape) sizes.push_back(std::to_string(size));
  return fmt::format("({}{})", core::join(sizes, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace gemmdock::io
