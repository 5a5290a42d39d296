find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS support/*.cc unit/*.cc safety/*.cc)
add_executable(lakepack_tests ${sources})
target_include_directories(lakepack_tests PRIVATE ${PROJECT_SOURCE_DIR})
# Optimising the tests' own code takes far longer than it saves.
target_compile_options(lakepack_tests PRIVATE -O0)
target_link_libraries(lakepack_tests PRIVATE lakepack_core fmt::fmt nlohmann_json::nlohmann_json
                      GTest::gmock_main Parquet::parquet_shared Snappy::snappy)
lakepack_compile_by_folder(lakepack_tests <gmock/gmock.h> <gtest/gtest.h>)
gtest_discover_tests(lakepack_tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(kill_at MODULE support/kill_at.c)
target_compile_definitions(kill_at PRIVATE _GNU_SOURCE)
set_target_properties(kill_at PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# Every build compiles the fuzz targets, so that they cannot rot. Only the fuzz preset links them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  if(LAKEPACK_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
    target_compile_options(fuzz_${name} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE lakepack_core Snappy::snappy)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  add_dependencies(fuzzers fuzz_${name})
endforeach()
