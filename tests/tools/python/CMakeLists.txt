gemmdock_add_pytest(python_package FILES test_matmul.py)
gemmdock_add_pytest(python_package_on_gpu FILES test_gpu_arrays.py MARK gpu)
