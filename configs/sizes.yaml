# Speed against size, for a plot: add --html FILE or --svg FILE.
device: cuda
tuning_file: none
plugins: [auto, "auto:strict", cublas/fp32, cublas/tf32]
baseline: cublas/fp32
problems:
  - size: [128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384]
timing: {seconds: 0.05}
