if(NOT RINGSIM_SIMULATOR)
  return()
endif()
ringsim_tests(ui ringsim_ui)

# These two drive the program itself, and need only Python's standard library.
foreach(part commands page)
  add_test(NAME ui.${part} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
  set_tests_properties(ui.${part} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT RINGSIM=$<TARGET_FILE:ringsim>)
endforeach()
