add_subdirectory(runner)

if(RINGSIM_SIMULATOR)
  add_subdirectory(compare)
endif()
