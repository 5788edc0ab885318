# How near the host's choice comes to the best variant, on random shapes.
tuning_file: none
plugins: [auto, all, baseline]
problems:
  - random: {count: 200, min: 1, max: 16384, seed: 1}
timing: {seconds: 0.005}
