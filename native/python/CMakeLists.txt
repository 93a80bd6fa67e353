# From Python 3.12 on, one module serves every later version.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python3_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN sluice ${sources})
target_link_libraries(_core PRIVATE sluice_native_internals)
get_target_property(libraries _core LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^nanobind")
set_target_properties(${libraries} PROPERTIES COMPILE_WARNING_AS_ERROR OFF UNITY_BUILD OFF)
target_compile_options(${libraries} PRIVATE -w)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
