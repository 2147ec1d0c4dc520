# The CUDA kernels compiled as plain C++, with the CPU references in the place of cuDNN and cuBLASLt.
list(TRANSFORM RINGSIM_PORTABLE_KERNEL_SOURCES REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
list(JOIN includes "" includes)
file(CONFIGURE OUTPUT portable_kernels.cpp CONTENT "${includes}")
add_library(ringsim_emulated_cuda STATIC emulated_device.cpp ${CMAKE_CURRENT_BINARY_DIR}/portable_kernels.cpp)
target_link_libraries(ringsim_emulated_cuda PUBLIC ringsim_reference ringsim_schedule ${CMAKE_DL_LIBS})
target_compile_options(ringsim_emulated_cuda PRIVATE -O1)

# The same cases run on the emulation in kernels_tests and on a GPU in gpu_tests.
add_library(device_cases OBJECT device_cases.cpp)
target_link_libraries(device_cases PUBLIC ringsim_test_support)

ringsim_tests(kernels device_cases ringsim_gpu_trials ringsim_emulated_cuda)
add_dependencies(kernels_tests ringsim-bench)

if(RINGSIM_HAVE_CUDA)
  add_subdirectory(cudnn)
  add_subdirectory(gpu)
else()
  add_test(NAME gpu.all COMMAND ${CMAKE_COMMAND} -E echo "skipped: built without CUDA")
  set_tests_properties(gpu.all PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
