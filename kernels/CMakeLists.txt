add_subdirectory(reference)
if(RINGSIM_WHEEL)
  return()
endif()

# These call no NVIDIA library, so the tests can also build them as plain C++.
file(GLOB portable_sources CONFIGURE_DEPENDS */*.cu attention/attention.cpp attention/launches.cpp attention/ragged.cpp
  device/sensors.cpp moe/moe.cpp)
set(RINGSIM_PORTABLE_KERNEL_SOURCES ${portable_sources} PARENT_SCOPE)

if(RINGSIM_HAVE_CUDA)
  # Most of nvcc's time goes on its headers, and CMake has no unity builds for CUDA before version 3.31.
  if(CMAKE_UNITY_BUILD)
    file(GLOB includes */*.cu)
    list(REMOVE_ITEM portable_sources ${includes})
    list(TRANSFORM includes REPLACE "(.+)" "#include \"\\1\"\n")
    list(JOIN includes "" includes)
    file(CONFIGURE OUTPUT kernels.cu CONTENT "${includes}")
    list(APPEND portable_sources ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu)
  endif()
  add_library(ringsim_cuda STATIC ${portable_sources} attention/sdpa.cpp device/device.cpp
    device/side_streams.cpp gemm/gemm.cpp)
  target_include_directories(ringsim_cuda SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR})
  target_link_libraries(ringsim_cuda PUBLIC ringsim_schedule CUDA::cudart
    PRIVATE CUDA::cublasLt CUDA::nvrtc nvidia::cudnn ${CMAKE_DL_LIBS})
  target_compile_options(ringsim_cuda PRIVATE
    $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${RINGSIM_WERROR}>>:--Werror=all-warnings>)
  # Optimising cudnn-frontend takes longer than compiling all the kernels, and it only builds plans and passes pointers.
  set_source_files_properties(attention/sdpa.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_subdirectory(bench)
