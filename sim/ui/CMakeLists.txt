ringsim_library(ui ringsim_report Boost::headers Threads::Threads)
ringsim_optimise_lightly(ui)

# Beast is slow to compile and gains nothing from being optimised here, so it builds apart from the rest.
set_source_files_properties(http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Og
  COMPILE_DEFINITIONS "BOOST_ASIO_DISABLE_CO_AWAIT;BOOST_ASIO_DISABLE_CONCEPTS")
