cmake_minimum_required(VERSION 3.28)
project(tidy_table LANGUAGES CXX)

find_package(lakepack REQUIRED)

add_executable(tidy_table tidy_table.cc)
target_link_libraries(tidy_table PRIVATE lakepack::lakepack)
