#include "core/execute/trace_range.hpp"

#if GEMMDOCK_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace gemmdock::core {

TraceRange::TraceRange([[maybe_unused]] const char* label) {
#if GEMMDOCK_HAS_NVTX
  nvtxRangePushA(label);
#endif
}

TraceRange::~TraceRange() {  // NOLINT(modernize-use-equals-default): empty only without NVTX.
#if GEMMDOCK_HAS_NVTX
  nvtxRangePop();
#endif
}

}  // namespace gemmdock::core
