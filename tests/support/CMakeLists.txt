ringsim_library(test_support ringsim_core GTest::gmock GTest::gtest_main ${RAPIDCHECK_LIBRARY} EXCEPT shipped)
# Test bodies are slow to optimise and quick to run.
target_compile_options(ringsim_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O0>)
set_property(SOURCE support.cpp PROPERTY COMPILE_DEFINITIONS
  RINGSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" RINGSIM_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

if(RINGSIM_SIMULATOR)
  add_library(ringsim_test_presets STATIC shipped/shipped.cpp)
  target_link_libraries(ringsim_test_presets PUBLIC ringsim_test_support ringsim_scenario)
endif()
