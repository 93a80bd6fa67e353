# CLI11, compiled once. As a header-only library it is most of the time that the compiler and
# clang-tidy spend on each program's options.
find_package(CLI11 CONFIG REQUIRED)

find_path(CLI11_IMPL_DIR App_inl.hpp PATH_SUFFIXES CLI/impl REQUIRED)
file(GLOB cli11_parts RELATIVE ${CLI11_IMPL_DIR} ${CLI11_IMPL_DIR}/*_inl.hpp)
list(TRANSFORM cli11_parts REPLACE ".+" "#include <CLI/impl/\\0>\n")
list(JOIN cli11_parts "" cli11_text)
file(CONFIGURE OUTPUT cli11.cpp CONTENT "${cli11_text}")

add_library(sluice_cli11 STATIC ${PROJECT_BINARY_DIR}/cli11.cpp)
target_compile_definitions(sluice_cli11 PUBLIC CLI11_COMPILE)
target_link_libraries(sluice_cli11 PUBLIC CLI11::CLI11)
target_compile_options(sluice_cli11 PRIVATE -O1)  # It runs once, and is slow to optimise.
