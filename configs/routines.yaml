# Complex GEMM and the other level 3 routines beside cuBLAS's own: gemmdock run configs/routines.yaml
device: cuda
tuning_file: none
plugins: [auto, cublas/fp32]
baseline: cublas/fp32
timing: {seconds: 0.05}
problems:
  - {class: complex, type: complex64, size: [1024, 2048, 8192]}
  - {class: complex batch, type: complex64, transa: C, batch: 32, shape: [500, 600, 700, 512x700x640]}
  - {class: rank k, routine: [syrk, herk], size: 8192}
  - {class: structured, routine: [symm, trmm, syr2k], size: 8192}
  - {class: solve, routine: trsm, size: [4096, 8192, 16384]}
  - {class: solve, routine: ctrsm, size: 8192}

  # Every form of each routine.
  - {class: forms, type: complex64, size: 3000, transa: [N, C], transb: [T, C], beta: 1, alpha_imag: 0.5}
  - {class: forms, routine: [syrk, syrkx, syr2k, herk], size: 3000, uplo: [lower, upper], transa: [N, C], beta: 1}
  - {class: forms, routine: symm, size: 3000, side: [left, right], uplo: upper}
  - {class: forms, routine: [trmm, strsm, ctrsm], size: 3000, side: [left, right], transa: [N, C], diag: unit}
  - {class: forms, routine: trmm, size: 3000, side: [left, right], uplo: upper, in_place: true}
  - {class: hard solves, routine: [strsm, ctrsm], size: 4096, data: [ill_conditioned, graded]}

  # Small, thin and odd shapes, some of which the drop-in leaves to cuBLAS.
  - {class: small, routine: [cgemm, syrk, herk, syr2k, symm, trmm, strsm, ctrsm], size: [64, 256, 1000]}
  - {class: thin, type: complex64, shape: [4096x4096x32, 4096x16x4096, 4096x1x4096, 64x64x65536, 32x32x32x512]}
  - {class: thin, routine: [syrk, herk, syr2k], shape: [8192x32, 8192x512, 128x65536, 1024x16384]}
  - {class: thin, routine: [symm, trmm, strsm, ctrsm], shape: [8192x1, 8192x16, 8192x512, 64x65536, 512x16384]}
  - {class: thin, routine: [strsm, ctrsm], side: right, shape: [16384x128, 16384x1024, 32x4096]}
  - {class: random, routine: [cgemm, syrk, syrkx, syr2k, herk], random: {count: 6, min: 30, max: 6000}}
  - {class: random, routine: [symm, trmm, strsm, ctrsm], side: [left, right], random: {count: 4, min: 30, max: 6000, seed: 1}}
