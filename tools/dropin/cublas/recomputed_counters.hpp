// The log's counters of recomputed elements. They are in each context's own memory: kernels add to them thousands of
// times in a call, which over the bus would take longer than the product.
#pragma once

#include "core/calllog/call_log.hpp"

namespace gemmdock::cublas {

// For one call in the current context, which has this id. Null if it cannot be counted.
uint64_t* recomputed_counter(core::CallLog& log, const core::LoggedShape& shape, uint64_t context_id, void* stream);

}  // namespace gemmdock::cublas
