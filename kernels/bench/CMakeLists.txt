add_library(ringsim_bench STATIC cpu_backend.cpp description.cpp grid.cpp run_trials.cpp timing.cpp)
target_link_libraries(ringsim_bench PUBLIC ringsim_records ringsim_reference)
target_compile_definitions(ringsim_bench PUBLIC RINGSIM_VERSION="${PROJECT_VERSION}")

# Links to ringsim_cuda, or in the tests to its emulation.
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
add_library(ringsim_gpu_trials STATIC EXCLUDE_FROM_ALL ${gpu_sources})
target_link_libraries(ringsim_gpu_trials PUBLIC ringsim_bench)

add_executable(ringsim-bench main.cpp)
target_link_libraries(ringsim-bench PRIVATE ringsim_bench CLI11::CLI11)
target_compile_options(ringsim-bench PRIVATE -O0)  # CLI11 is slow to optimise
if(RINGSIM_HAVE_CUDA)
  target_link_libraries(ringsim-bench PRIVATE ringsim_gpu_trials ringsim_cuda)
  target_compile_definitions(ringsim-bench PRIVATE RINGSIM_HAVE_CUDA)
endif()
