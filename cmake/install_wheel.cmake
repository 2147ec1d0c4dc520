# The command and the Python module. Where yaml-cpp and pugixml are shared libraries, the wheel carries copies of them:
# Debian's libyaml-cpp.a is not position-independent, so it cannot be linked into a module.
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set_target_properties(ringsim ringsim_python PROPERTIES INSTALL_RPATH ${origin}/../lib/ringsim)
install(TARGETS ringsim RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(TARGETS ringsim_python DESTINATION lib)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/ringsim
  PRE_INCLUDE_REGEXES yaml-cpp pugixml PRE_EXCLUDE_REGEXES .)
