ringsim_library(api ringsim_report)
ringsim_optimise_lightly(api)

# Sweeps resume and merge only within one build.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ../*.cpp ../*.hpp ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(JOIN sources "\n" listed)
file(CONFIGURE OUTPUT sources.txt CONTENT "${listed}")
add_custom_command(OUTPUT build_id.cpp
  COMMAND ${CMAKE_COMMAND} -DTOOLCHAIN=${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}-${CMAKE_SYSTEM_PROCESSOR}
    -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
  DEPENDS ${sources} ${CMAKE_CURRENT_BINARY_DIR}/sources.txt ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake)
target_sources(ringsim_api PRIVATE build_id.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(RINGSIM_WHEEL)
  return()
endif()

# libringsim is linked from the objects that the program is, and the program does not load it.
add_library(ringsim_shared SHARED $<TARGET_OBJECTS:ringsim_api>)
add_library(ringsim::ringsim ALIAS ringsim_shared)
target_link_libraries(ringsim_shared PRIVATE ringsim_report)
if(NOT APPLE)  # whose linker has no version scripts, and refuses undefined symbols anyway
  target_link_options(ringsim_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:--no-undefined)
endif()
target_include_directories(ringsim_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(ringsim_shared INTERFACE cxx_std_20)
set_target_properties(ringsim_shared PROPERTIES OUTPUT_NAME ringsim EXPORT_NAME ringsim
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
