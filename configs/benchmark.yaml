# The 40 benchmark shapes, with no tuning records: the host's choice in two accuracy classes, beside cuBLAS.
device: cuda
tuning_file: none
plugins: [auto, "auto:strict", cublas/fp32, cublas/tf32]
baseline: cublas/fp32
problems:
  - file: shapes.csv
timing: {seconds: 0.05}
