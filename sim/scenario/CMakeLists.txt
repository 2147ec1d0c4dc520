ringsim_library(scenario ringsim_workload yaml-cpp::yaml-cpp)
