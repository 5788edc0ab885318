// Holds the declarations of NVRTC to nvrtc.h's.
#if __has_include(<nvrtc.h>)
#include <nvrtc.h>

#include "tests/toolkit/same_abi.hpp"
// After the check is defined.
#include "tools/workbench/kernel_file/nvrtc.hpp"
#endif
