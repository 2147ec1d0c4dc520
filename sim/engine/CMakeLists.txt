find_library(SIMGRID_LIBRARY simgrid REQUIRED)
add_library(ringsim_simgrid MODULE simgrid/platform.cpp simgrid/simgrid_network.cpp)
target_link_libraries(ringsim_simgrid PRIVATE ringsim_options ${SIMGRID_LIBRARY})
set_target_properties(ringsim_simgrid PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ringsim)
install(TARGETS ringsim_simgrid LIBRARY DESTINATION lib/ringsim COMPONENT simulator)

ringsim_library(engine ringsim_workload ${CMAKE_DL_LIBS} EXCEPT simgrid)
add_dependencies(ringsim_engine ringsim_simgrid)
# The recurrence's loops over ranks gain from vector instructions.
target_compile_options(ringsim_engine PRIVATE $<$<CONFIG:Release>:-O3>)
