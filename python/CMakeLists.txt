execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# In lib/, so that it finds the presets and the SimGrid module as the C++ library does.
nanobind_add_module(ringsim_python STABLE_ABI NB_SUPPRESS_WARNINGS
  module/call.cpp module/module.cpp module/thread_pool.cpp
  module/runner/bindings.cpp module/runner/torch_backend.cpp module/runner/torch_device.cpp
  ${PROJECT_SOURCE_DIR}/kernels/bench/grid.cpp)
target_link_libraries(ringsim_python PRIVATE ringsim_commands ringsim_runner Threads::Threads)
target_compile_definitions(ringsim_python PRIVATE RINGSIM_VERSION="${PROJECT_VERSION}")
set_target_properties(ringsim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT APPLE)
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
