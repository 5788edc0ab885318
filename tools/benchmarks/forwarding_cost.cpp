// A benchmark: the CPU time that the drop-in adds to a call that it forwards. It runs over the mock cuBLAS and the fake
// driver, whose calls cost next to nothing: GEMMDOCK_PLUGIN_PATH must name the fake driver's plugin folder.
#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>

extern "C" {
int cublasSgemm_v2(void*, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*,
                   float*, int);
int cublasLtMatmul(void*, void*, const void*, const void*, void*, const void*, void*, const void*, const void*, void*,
                   void*, void*, const void*, void*, size_t, void*);
}

namespace {

template <class Call>
void measure(const char* name, const Call& call) {
  constexpr int kCalls = 1'000'000;
  const bool forwarded = call() > 100;
  const std::clock_t start = std::clock();
  for (int i = 0; i < kCalls; ++i) call();
  const double nanoseconds = 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  std::printf("%-40s %6.0f ns%s\n", name, nanoseconds / kCalls, forwarded ? "" : " (not forwarded)");
}

}  // namespace

int main() {
  const float a = 1;
  const float b = 0;
  float c = 0;
  for (const int64_t math_mode : {3, 0}) {
    std::array<int64_t, 3> handle{13, math_mode, 0};
    measure(math_mode == 0 ? "cublasSgemm, no gain expected" : "cublasSgemm, TF32",
            [&] { return cublasSgemm_v2(handle.data(), 0, 0, 1, 1, 1, &a, &a, 1, &b, 1, &b, &c, 1); });
  }
  for (const int64_t type : {2, 0}) {
    std::array<int64_t, 40> description{68, 0, 0, 0, 0, 0, 2, 1};
    std::array<int64_t, 9> layout{type, 0, 1, 1, 1, 1};
    void* any = layout.data();
    measure(type == 0 ? "cublasLtMatmul, no gain expected" : "cublasLtMatmul, FP16", [&] {
      return cublasLtMatmul(any, description.data(), &a, &a, any, &b, any, &b, &c, any, &c, any, nullptr, nullptr, 0,
                            nullptr);
    });
  }
}
