// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::io {

struct NpyHeader {
  char kind = 'f';  // 'f', 'c', 'i', 'u' or 'b'
  size_t element_bytes = 4;
  bool big_endian = false, fortran_order = false;
  std::vector<int64_t> shape;
  int64_t elements = 1;
  size_t data_offset = 0;

  int64_t parts() const { return kind == 'c' ? 2 : 1; }
  size_t part_bytes() const { return element_bytes / parts(); }
  bool is_single_precision() const { return (kind == 'f' || kind == 'c') && part_bytes() == sizeof(float); }
  std::string type_name() const;  // "float64"
};

// Checks that `bytes`, a whole file, is as long as its header says. Throws GEMMDOCK_INVALID_CONFIG.
NpyHeader parse_npy_header(std::string_view bytes, const std::string& origin);

// Native float32 or complex64 values. They stay in the mapped file where they can.
struct NpyArray {
  std::vector<int64_t> shape;
  bool fortran_order = false;  // Only with two dimensions.
  std::shared_ptr<const float> data;
  int64_t parts = 1;  // 2 if complex.
};

// A copy as complex64, or its conjugate.
NpyArray to_complex(const NpyArray& array, bool conjugate);

// Another element type is an error unless `convert` is set.
NpyArray read_npy(const std::filesystem::path& file, bool convert);
NpyArray decode_npy(std::string_view bytes, const std::shared_ptr<const void>& owner, const std::string& origin,
                    bool convert);

// What precedes the values of a float32 or complex64 array in C order.
std::string npy_preamble(const std::vector<int64_t>& shape, bool is_complex);

// "(3, 4)"
std::string shape_text(const std::vector<int64_t>& shape);

}  // namespace gemmdock::io
