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
  char kind = 'f';  // 'f', 'i', 'u' or 'b'
  size_t element_bytes = 4;
  bool big_endian = false, fortran_order = false;
  std::vector<int64_t> shape;
  int64_t elements = 1;
  size_t data_offset = 0;

  bool is_float32() const { return kind == 'f' && element_bytes == sizeof(float); }
  std::string type_name() const;  // "float64"
};

// Checks that `bytes`, a whole file, is as long as its header says. Throws GEMMDOCK_INVALID_CONFIG.
NpyHeader parse_npy_header(std::string_view bytes, const std::string& origin);

// Native float32 values. They stay in the mapped file where they can.
struct NpyArray {
  std::vector<int64_t> shape;
  bool fortran_order = false;  // Only with two dimensions.
  std::shared_ptr<const float> data;
};

// Another element type is an error unless `convert` is set.
NpyArray read_npy(const std::filesystem::path& file, bool convert);
NpyArray decode_npy(std::string_view bytes, const std::shared_ptr<const void>& owner, const std::string& origin,
                    bool convert);

// What precedes the values of a float32 array in C order.
std::string npy_preamble(const std::vector<int64_t>& shape);

// "(3, 4)"
std::string shape_text(const std::vector<int64_t>& shape);

}  // namespace gemmdock::io
