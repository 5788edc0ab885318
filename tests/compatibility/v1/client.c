/* A program built against the frozen header. Its argument is the folder of the frozen plugin. */
#include <gemmdock/gemmdock.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void expect(int holds, const char* what) {
  if (!holds) fprintf(stderr, "%s failed; the last error is: %s\n", what, gemmdock_last_error());
  failures += !holds;
}

int main(int count, char** words) {
  const gemmdock_options options = {
      .size = sizeof(options), .device = "cpu", .plugin = "frozen/second", .plugin_path = words[count - 1]};
  gemmdock_handle handle = NULL;
  expect(gemmdock_create(&options, &handle) == GEMMDOCK_SUCCESS, "creating a handle");

  gemmdock_variant_info info = {.size = sizeof(info)};
  expect(gemmdock_variant_at(handle, 1, &info) == GEMMDOCK_SUCCESS && strcmp(info.name, "frozen/second") == 0,
         "listing");

  const float a[] = {1, 2, 3, 4};
  const float b[] = {5, 6, 7, 8};
  float c[] = {1, 1, 1, 1};
  expect(gemmdock_sgemm(handle, GEMMDOCK_ROW_MAJOR, 0, 0, 2, 2, 2, 2, a, 2, b, 2, 3, c, 2, NULL) == GEMMDOCK_SUCCESS &&
             c[0] == 41 && c[1] == 47 && c[2] == 89 && c[3] == 103,
         "the plain call");

  struct {
    gemmdock_report report;
    char after;
  } guarded = {{.size = sizeof(gemmdock_report)}, 'x'};
  gemmdock_call call = {.size = sizeof(call),
                        .m = 1,
                        .n = 1,
                        .k = 2,
                        .a = a,
                        .b = b,
                        .c = c,
                        .lda = 1,
                        .ldb = 2,
                        .ldc = 1,
                        .alpha = 1,
                        .batch = 2,
                        .stride_a = 2,
                        .stride_c = 1,
                        .bias = b,
                        .report = &guarded.report};
  expect(gemmdock_sgemm_ex(handle, &call) == GEMMDOCK_SUCCESS && c[0] == 22 && c[1] == 44, "the extended call");
  expect(guarded.report.workspace_bytes == 8 && guarded.report.device == -1 && guarded.after == 'x', "the report");

  call.transpose_a = GEMMDOCK_TRANSPOSE;
  call.lda = 2;
  expect(gemmdock_sgemm_ex(handle, &call) == GEMMDOCK_NOT_SUPPORTED &&
             strstr(gemmdock_last_error(), "takes no transposes") != NULL,
         "declining");
  gemmdock_destroy(handle);
  return failures;
}
