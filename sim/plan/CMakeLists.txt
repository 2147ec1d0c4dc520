ringsim_library(plan ringsim_predict)
