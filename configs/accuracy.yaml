# The error on every family of data, beside the vendor's library.
plugins: [auto, baseline]
data: [ordinary, hard]
validate: whole
problems:
  - {m: 256, n: 256, k: [16, 1024, 16384]}
timing: {seconds: 0}
