if(NOT RINGSIM_SIMULATOR)
  return()
endif()
ringsim_tests(cli ringsim_test_presets ringsim_report)
target_sources(cli_tests PRIVATE ${PROJECT_SOURCE_DIR}/sim/cli/interrupt.cpp
  ${PROJECT_SOURCE_DIR}/sim/cli/progress_line.cpp ${PROJECT_SOURCE_DIR}/sim/cli/workers.cpp)
add_dependencies(cli_tests ringsim)
