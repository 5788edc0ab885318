# A quick look: the host's choice beside the vendor's library (cuBLAS, or OpenBLAS with no GPU).
plugins: [auto, baseline]
problems:
  - {size: [256, 1024]}
  - {size: [4096, 8192], gpu_only: true}
  - {m: 4096, n: 8, k: 4096}
  - {m: 1023, n: 1025, k: 1027, transb: T, alpha: 0.5, beta: 2}
