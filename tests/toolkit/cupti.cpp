// Holds what the trace of a launcher reads to cupti_activity.h.
#if __has_include(<cupti_activity.h>)
#include <cupti_activity.h>

#include <cstddef>

#include "tools/workbench/bench/gpu_trace.hpp"

#if CUDA_VERSION >= 13000
namespace gemmdock::bench {

template <class Record>
constexpr bool kBeginsAsActivity = offsetof(Record, start) == offsetof(Activity, start) &&
                                   offsetof(Record, end) == offsetof(Activity, end);

static_assert(kBeginsAsActivity<CUpti_ActivityMemcpy6> && kBeginsAsActivity<CUpti_ActivityMemset4> &&
              kBeginsAsActivity<CUpti_ActivityKernel10>);
static_assert(kTracedKinds == std::array<int, 3>{CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                                 CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL});

}  // namespace gemmdock::bench
#endif
#endif
