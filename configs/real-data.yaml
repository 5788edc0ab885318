# Matrices as programs have them, and updates: gemmdock run configs/real-data.yaml
device: cuda
tuning_file: none
plugins: [auto, "auto:strict", cublas/fp32]
baseline: cublas/fp32
timing: {seconds: 0.05}
problems:
  - class: decaying
    size: 4096
    data: [decaying, decaying_scattered, softmax_one_hot, silu_sparse, near_identity, banded]
  - class: wide range
    m: 4096
    n: 4096
    k: [4096, 256]
    data: [opposed_scales, scattered_zeros, subnormal_inputs, subnormal_results, softmax]
  - {class: wide range, m: 4096, n: 4096, k: 256, data: [decaying_scattered, softmax_one_hot, near_identity]}
  - class: one special value
    shape: [64x4096x4096, 4096x64x4096, 512, 1024, 1536, 512x768x2048]
    data: [one_nan, one_infinity, one_huge]
  - {class: not finite, size: [4096, 1024], data: [all_nan, masked]}
  - {class: update, shape: [8192x8192x128, 8192x8192x512, 8191x8191x128, 3500x3500x400], beta: 1}
  - {class: small updates, size: [4, 8, 16, 24, 32, 48, 64, 96, 128], batch: 4096, beta: 1}
  - {class: epilogue, shape: 4096x4096x256, bias: [none, row, column], activation: [none, relu]}
  - {class: structured, size: 8192, data: [bf16, bf16_a, triangular_a]}
  - {class: structured, shape: ["8192,NT", "2048x2048x4096,TN"], same_operand: true}
