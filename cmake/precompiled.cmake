# Parsing the standard library and fmt is half of what compiling a file costs, so it is done once.
set(common_headers
    algorithm array atomic bit charconv chrono cmath condition_variable cstdint cstring deque expected filesystem
    functional list map memory mutex numeric optional random ranges set span stdexcept string string_view thread
    unordered_map utility variant vector fmt/format.h fmt/ranges.h)
list(TRANSFORM common_headers REPLACE "(.+)" "<\\1>")

# A target that is compiled with other flags than the layers needs its own, and may add to them.
function(lakepack_precompile target)
  target_precompile_headers(${target} PRIVATE ${common_headers} ${ARGN})
endfunction()

file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
add_library(lakepack_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
set_target_properties(lakepack_precompiled PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(lakepack_precompiled PRIVATE fmt::fmt)
lakepack_precompile(lakepack_precompiled)
