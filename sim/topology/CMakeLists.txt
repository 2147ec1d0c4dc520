ringsim_library(topology ringsim_core Boost::headers)
