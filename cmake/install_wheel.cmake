# The command and the Python module.
install(TARGETS ringsim RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(TARGETS ringsim_call ringsim_python DESTINATION lib)

# Where yaml-cpp and pugixml are shared libraries, the wheel carries copies of them. Debian's libyaml-cpp.a is not
# position-independent, so it cannot be linked into a module. On macOS a copy needs new install names: delocate's job.
if(APPLE)
  set_target_properties(ringsim ringsim_call ringsim_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_target_properties(ringsim_python PROPERTIES INSTALL_RPATH @loader_path)
else()
  set_target_properties(ringsim ringsim_call PROPERTIES INSTALL_RPATH $ORIGIN/../lib/ringsim)
  set_target_properties(ringsim_python PROPERTIES INSTALL_RPATH $ORIGIN)
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/ringsim
    PRE_INCLUDE_REGEXES yaml-cpp pugixml PRE_EXCLUDE_REGEXES .)
endif()
