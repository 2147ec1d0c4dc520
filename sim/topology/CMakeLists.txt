find_package(Boost REQUIRED)
ringsim_library(topology ringsim_core Boost::headers)
