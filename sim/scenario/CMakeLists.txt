ringsim_library(scenario ringsim_workload yaml-cpp::yaml-cpp)
ringsim_optimise_lightly(scenario)
