ringsim_library(predict ringsim_engine ringsim_scenario Threads::Threads)
