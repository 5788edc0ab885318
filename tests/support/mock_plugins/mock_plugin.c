/* A plugin in plain C that misbehaves as its macros say. Its one variant writes 7 to the first half of C, and then
 * fails. */
#include <gemmdock/plugin.h>
#include <stdio.h>

#ifndef MOCK_ABI
#define MOCK_ABI GEMMDOCK_ABI_VERSION
#endif
#ifndef MOCK_BACKEND
#define MOCK_BACKEND GEMMDOCK_BACKEND_CUDA
#endif
#ifndef MOCK_PTX_VERSION
#define MOCK_PTX_VERSION "7.0"
#endif
#ifndef MOCK_CAPABILITY
#define MOCK_CAPABILITY 75
#endif

static const char ptx[] =
    ".version " MOCK_PTX_VERSION "\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";
static const gemmdock_image image = {sizeof(image), GEMMDOCK_IMAGE_PTX, MOCK_CAPABILITY, 0, ptx, sizeof(ptx) - 1};
static const gemmdock_variant half_way = {sizeof(half_way), GEMMDOCK_CLASS_FP32, 0, 0, "half_way", NULL, NULL};

static int32_t query(const gemmdock_problem* problem, const gemmdock_device* device, const gemmdock_variant* variant,
                     gemmdock_estimate* estimate) {
  (void)problem, (void)device, (void)variant;
  estimate->seconds = 1e-12;
  return 0;
}

static int32_t give_up(gemmdock_callback_context* context) {
  snprintf(context->error, sizeof(context->error), "gave up on purpose");
  return 1;
}

static int32_t record(const gemmdock_problem* problem, const gemmdock_device* device, const gemmdock_variant* variant,
                      const gemmdock_operands* operands, void* workspace, gemmdock_recorder* recorder) {
  const uint32_t seven = 0x40E00000;
  (void)device, (void)variant, (void)workspace;
  recorder->fill(recorder, operands->c, seven, (uint64_t)(problem->m * problem->n / 2));
  recorder->callback(recorder, give_up, NULL, 0);
  return 0;
}

#ifdef MOCK_UNDEFINED_SYMBOL
void mock_undefined_symbol(void);
#endif

const gemmdock_plugin* gemmdock_plugin_entry(uint32_t host_abi_version) {
  static const gemmdock_plugin plugin = {.size = sizeof(plugin),
                                         .abi_version = MOCK_ABI,
                                         .name = MOCK_NAME,
                                         .version = "1",
                                         .backend = MOCK_BACKEND,
                                         .image_count = 1,
                                         .images = &image,
                                         .variants = &half_way,
                                         .variant_count = 1,
                                         .query = query,
                                         .record = record};
#ifdef MOCK_UNDEFINED_SYMBOL
  mock_undefined_symbol();
#endif
#ifdef MOCK_NEEDS_NEWER_HOST
  if (host_abi_version < 2) return NULL;
#endif
  (void)host_abi_version;
  return &plugin;
}
