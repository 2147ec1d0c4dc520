execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The commands, which know nothing of Python, so that a wheel's modules for several versions share one copy. In lib/, so
# that it finds the presets and the SimGrid module as the C++ library does.
add_library(ringsim_call SHARED module/call.cpp module/thread_pool.cpp)
target_link_libraries(ringsim_call PRIVATE ringsim_commands Threads::Threads)
set_target_properties(ringsim_call PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

nanobind_add_module(ringsim_python STABLE_ABI NB_SUPPRESS_WARNINGS
  module/module.cpp module/runner/bindings.cpp module/runner/torch_backend.cpp module/runner/torch_device.cpp
  ${PROJECT_SOURCE_DIR}/kernels/bench/grid.cpp)
target_link_libraries(ringsim_python PRIVATE ringsim_call ringsim_runner Threads::Threads)
target_compile_definitions(ringsim_python PRIVATE RINGSIM_VERSION="${PROJECT_VERSION}")
set_target_properties(ringsim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT APPLE)
  target_link_options(ringsim_call PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module/call.map
    LINKER:--no-undefined LINKER:--gc-sections)
  target_link_options(ringsim_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module/exports.map)
endif()

# The package as the wheel has it, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/ringsim)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS ringsim/*.py ringsim/_[a-z]*)
foreach(path ${modules} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()
