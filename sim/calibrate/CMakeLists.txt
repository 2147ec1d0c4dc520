ringsim_library(calibrate ringsim_import Eigen3::Eigen)
