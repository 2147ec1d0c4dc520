cmake_minimum_required(VERSION 3.25)
project(answers LANGUAGES CXX)

find_package(ringsim 0.1 REQUIRED)
add_executable(answers answers.cpp)
target_link_libraries(answers PRIVATE ringsim::ringsim)
