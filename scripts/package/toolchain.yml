# What builds the portable packages. Its sysroot sets the oldest glibc that they run on, and its Toolkit the oldest driver.
channels: [conda-forge]
dependencies:
  - gxx_impl_linux-64=12.4.0
  - binutils_impl_linux-64=2.46.1
  - sysroot_linux-64=2.28
  - cuda-nvcc-impl=12.8.93
  - cmake=4.4.4
  - ninja=1.13.2
  - patchelf=0.19.2
  - cli11=2.3.2
  - fmt=9.1.0
  - libboost-headers=1.83.0
  - nlohmann_json=3.11.2
  - yaml-cpp-static=0.8.0
  - python=3.12
  - pip
