ringsim_library(workload ringsim_cost ringsim_model)
target_compile_options(ringsim_workload PRIVATE -fopenmp-simd)
