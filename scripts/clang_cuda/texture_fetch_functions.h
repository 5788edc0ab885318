// Clang 14 includes this header, which CUDA 12 removed. No kernel here uses textures.
