# Each level of the teaching ladder, beside cuBLAS.
device: cuda
plugins: [naive, coalesced, tiled, register_blocked, double_buffered, async_copy, warp_tiled,
          tf32_mma, tf32x3_mma, tma_wgmma, warp_specialized, cublas]
problems:
  - {size: [512, 1024, 2048, 4096]}
