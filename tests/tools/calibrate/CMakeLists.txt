if(GEMMDOCK_HAS_CUDA)
  gemmdock_add_pytest(calibrate FILES test_calibrate.py)
endif()
