find_package(Eigen3 REQUIRED NO_MODULE)
ringsim_library(calibrate ringsim_import Eigen3::Eigen)
