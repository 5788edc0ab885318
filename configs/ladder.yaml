# Each level of the teaching ladder, beside cuBLAS.
device: cuda
accuracy: strict
plugins: [naive, coalesced, tiled, register_blocked, double_buffered, async_copy, cublas]
problems:
  - {size: [512, 1024, 2048, 4096]}
