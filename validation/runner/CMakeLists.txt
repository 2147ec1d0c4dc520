ringsim_library(runner ringsim_records ringsim_reference Threads::Threads EXCEPT cli gpu mpi)
target_compile_options(ringsim_runner PRIVATE -fopenmp-simd)
if(RINGSIM_WHEEL)  # whose runner is PyTorch
  return()
endif()

add_executable(ringsim-ring cli/main.cpp)
target_link_libraries(ringsim-ring PRIVATE ringsim_runner CLI11::CLI11)
# It only reads options, and the parser is slow to optimise.
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(TARGET ringsim_cuda)
  add_library(ringsim_runner_gpu STATIC gpu/gpu_device.cpp gpu/nccl_backend.cpp)
  target_link_libraries(ringsim_runner_gpu PUBLIC ringsim_runner ringsim_cuda PRIVATE nvidia::nccl)
  target_compile_definitions(ringsim_runner_gpu INTERFACE RINGSIM_HAVE_CUDA)
  target_link_libraries(ringsim-ring PRIVATE ringsim_runner_gpu)
endif()

option(RINGSIM_MPI "Build the runner's cpu back end where MPI is found" ${RINGSIM_SIMULATOR})
if(RINGSIM_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
if(MPI_FOUND)
  add_library(ringsim_runner_mpi STATIC mpi/mpi_backend.cpp)
  target_link_libraries(ringsim_runner_mpi PUBLIC ringsim_runner PRIVATE MPI::MPI_CXX)
  target_compile_definitions(ringsim_runner_mpi INTERFACE RINGSIM_HAVE_MPI)
  target_link_libraries(ringsim-ring PRIVATE ringsim_runner_mpi)
endif()
