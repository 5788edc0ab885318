/* A CPU plugin, built against the frozen header. */
#include <gemmdock/plugin.h>
#include <stdio.h>

typedef struct Job {
  gemmdock_problem problem;
  gemmdock_operands operands;
  float* sums;
} Job;

static int32_t query(const gemmdock_problem* problem, const gemmdock_device* device, const gemmdock_variant* variant,
                     gemmdock_estimate* estimate) {
  (void)variant;
  if (problem->transpose_a || problem->transpose_b) {
    snprintf(estimate->reason, sizeof(estimate->reason), "takes no transposes");
    return 1;
  }
  estimate->workspace_bytes = sizeof(float) * (uint64_t)(problem->m * problem->n * problem->batch);
  estimate->seconds = 1.0 / device->cpu_threads;
  return 0;
}

static int32_t multiply(gemmdock_callback_context* context) {
  const Job* job = context->payload;
  const gemmdock_problem* problem = &job->problem;
  for (int64_t index = 0; index < problem->m * problem->n * problem->batch; ++index) {
    const int64_t row = index % problem->m;
    const int64_t column = index / problem->m % problem->n;
    const int64_t batch = index / problem->m / problem->n;
    const float* a = job->operands.a + batch * problem->stride_a + row;
    const float* b = job->operands.b + batch * problem->stride_b + column * problem->ldb;
    float* c = job->operands.c + batch * problem->stride_c + column * problem->ldc + row;
    for (int64_t p = 0; p < problem->k; ++p) job->sums[index] += a[p * problem->lda] * b[p];
    *c = job->operands.alpha * job->sums[index] + (problem->beta_is_zero ? 0 : job->operands.beta * *c);
  }
  return 0;
}

static int32_t record(const gemmdock_problem* problem, const gemmdock_device* device, const gemmdock_variant* variant,
                      const gemmdock_operands* operands, void* workspace, gemmdock_recorder* recorder) {
  const Job job = {*problem, *operands, workspace};
  (void)device, (void)variant;
  recorder->fill(recorder, workspace, 0, (uint64_t)(problem->m * problem->n * problem->batch));
  recorder->callback(recorder, multiply, &job, sizeof(job));
  return 0;
}

const gemmdock_plugin* gemmdock_plugin_entry(uint32_t host_abi_version) {
  static const gemmdock_variant variants[] = {
      {sizeof(gemmdock_variant), GEMMDOCK_CLASS_STRICT, 0, 0, "first", NULL, NULL},
      {sizeof(gemmdock_variant), GEMMDOCK_CLASS_STRICT, 0, 0, "second", NULL, NULL}};
  static const gemmdock_plugin plugin = {.size = sizeof(plugin),
                                         .abi_version = GEMMDOCK_ABI_VERSION,
                                         .name = "frozen",
                                         .version = "1",
                                         .backend = GEMMDOCK_BACKEND_CPU,
                                         .variants = variants,
                                         .variant_count = 2,
                                         .query = query,
                                         .record = record};
  return host_abi_version >= GEMMDOCK_ABI_VERSION ? &plugin : NULL;
}
