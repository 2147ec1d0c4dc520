include(${PROJECT_SOURCE_DIR}/cmake/simgrid.cmake)
add_library(ringsim_simgrid MODULE simgrid/platform.cpp simgrid/simgrid_network.cpp)
target_link_libraries(ringsim_simgrid PRIVATE ringsim_options SimGrid::simgrid Boost::headers)  # SimGrid includes Boost
set_target_properties(ringsim_simgrid PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ringsim)
if(RINGSIM_BUILD_SIMGRID)
  set_target_properties(ringsim_simgrid PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
else()
  set_target_properties(ringsim_simgrid PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS ringsim_simgrid LIBRARY DESTINATION lib/ringsim COMPONENT simulator)

ringsim_library(engine ringsim_workload ${CMAKE_DL_LIBS} EXCEPT simgrid)
add_dependencies(ringsim_engine ringsim_simgrid)
# The recurrence's loops over ranks gain from vector instructions.
target_compile_options(ringsim_engine PRIVATE $<$<CONFIG:Release>:-O3>)
