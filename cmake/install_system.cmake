# The command and the C++ library, which use the system's libraries, and their Debian package.
set_target_properties(ringsim ringsim_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ringsim DESTINATION bin)

install(TARGETS ringsim_shared EXPORT ringsim LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/ringsim DESTINATION include)
install(EXPORT ringsim NAMESPACE ringsim:: FILE ringsimConfig.cmake DESTINATION lib/cmake/ringsim)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(generated/ringsimConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/generated/ringsimConfigVersion.cmake DESTINATION lib/cmake/ringsim)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};simulator;/")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "simulator of GPU clusters that run ring attention")
set(CPACK_PACKAGE_DESCRIPTION "Predicts the memory and step time of long-context training and inference,
and finds the longest context and the fastest layout for a cluster.")
set(CPACK_PACKAGE_CONTACT "The ringsim project" CACHE STRING "The Maintainer of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
include(CPack)
