if(NOT RINGSIM_WHEEL)
  add_subdirectory(runner)
endif()

if(RINGSIM_SIMULATOR)
  add_subdirectory(compare)
endif()
